//! The host's side of the protocol.

use std::borrow::Cow;
use std::io::{self, BufReader, ErrorKind};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use ulpwatch_graph::{Element, Graph, Port, Tensor};
use ulpwatch_numerics::Dtype;

use crate::memory::{ALIGNMENT, MEMORY_FD_VARIABLE, Memory};
use crate::message::{self, PROTOCOL, Prepare, Reply, Request, Run, TensorHeader};
use crate::process::Process;
use crate::{Capability, Hello, Launch};

/// Importing a large runtime from a cold disk can take this long, whatever one call may.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// An output of the wrong shape is read up to this many times the size of all that were due.
const MAX_OUTPUT_GROWTH: usize = 64;

/// After any error but `Unsupported`, the runner is gone and a new one must be started.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RunnerError {
    #[error("{0}")]
    Unsupported(String),
    #[error("{detail}")]
    Crashed { detail: String, stderr: String },
    #[error("the runner gave no answer in {after:?}")]
    TimedOut { after: Duration, stderr: String },
}

/// What a runner is asked to prepare.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub graph: Graph,
    /// The catalog's name for what the graph computes, if it is one elementwise op.
    pub op: Option<String>,
    pub optimise: bool,
    /// Whether to ask what the optimiser made of the graph.
    pub trace: bool,
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Bytes(&'a [u8]),
    /// Consecutive 32-bit patterns from this one on.
    Range(u32),
}

pub struct Output<'a> {
    pub element: Element,
    pub shape: Vec<usize>,
    pub data: Cow<'a, [u8]>,
}

impl Output<'_> {
    pub fn to_tensor(&self) -> Tensor {
        Tensor { element: self.element, shape: self.shape.clone(), data: self.data.to_vec() }
    }
}

pub struct Runner {
    pipe: Pipe,
    memory: Option<Memory>,
    hello: Hello,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
}

/// The process, with the time that its present call was given.
struct Pipe(BufReader<Process>, Duration);

impl Runner {
    pub fn start(launch: &Launch) -> Result<Self, RunnerError> {
        let unstarted = |error: io::Error| RunnerError::Crashed {
            detail: format!("the runner could not be started: {error}"),
            stderr: String::new(),
        };
        let memory = Memory::create().map_err(unstarted)?;
        let fd = memory.as_ref().map(|memory| memory.file.as_raw_fd());
        let mut command = launch.command();
        command.envs(fd.map(|fd| (MEMORY_FD_VARIABLE, fd.to_string())));
        let process = Process::spawn(command, fd).map_err(unstarted)?;
        let mut pipe = Pipe(BufReader::new(process), START_TIMEOUT);
        let request = Request::Hello { protocol: PROTOCOL, options: launch.options().clone() };
        match pipe.call(&request, &[], START_TIMEOUT)? {
            Reply::Hello(hello) if hello.protocol == PROTOCOL => {
                let memory = memory.filter(|_| hello.can(Capability::SharedMemory));
                Ok(Self { pipe, memory, hello, inputs: Vec::new(), outputs: Vec::new() })
            }
            _ => Err(pipe.broke(&format!("it did not say hello in version {PROTOCOL}"))),
        }
    }

    pub fn hello(&self) -> &Hello {
        &self.hello
    }

    /// If `program` is traced and the runtime can tell, gives the op type of each computing kernel
    /// in order. Inputs, constants, results and pure changes of layout are no kernels.
    pub fn prepare(
        &mut self,
        program: &Program,
        timeout: Duration,
    ) -> Result<Option<Vec<String>>, RunnerError> {
        let Program { graph, op, optimise, trace } = program;
        (self.inputs, self.outputs) = (graph.inputs.clone(), graph.outputs.clone());
        let onnx = if self.hello.can(Capability::Onnx) { graph.to_onnx() } else { Vec::new() };
        let request = Request::Prepare(Prepare {
            op: op.clone(),
            optimise: *optimise,
            trace: *trace,
            inputs: self.inputs.clone(),
            outputs: self.outputs.clone(),
            onnx_bytes: onnx.len(),
            graph: self.hello.can(Capability::Nodes).then(|| serde_json::json!(graph)),
        });
        self.pipe.0.get_ref().clear_stderr();
        match self.pipe.call(&request, &[&onnx], timeout)? {
            Reply::Ready { backend: Some(backend), .. } if backend != self.hello.backend => {
                let asked = &self.hello.backend;
                Err(RunnerError::Unsupported(format!("it falls back from {asked} to {backend}")))
            }
            Reply::Ready { kernels, .. } => Ok(kernels.filter(|_| *trace)),
            _ => Err(self.pipe.broke("it did not answer `prepare` with `ready`")),
        }
    }

    /// Runs the prepared graph. Gives its outputs, and the seconds that the runtime took.
    pub fn run(
        &mut self,
        inputs: &[Input<'_>],
        timeout: Duration,
    ) -> Result<(Vec<Output<'_>>, f64), RunnerError> {
        let mut piped = Vec::new();
        let run = self.lay_out(inputs, &mut piped).map_err(|error| self.pipe.failed(error))?;
        let payloads: Vec<&[u8]> = piped.iter().map(AsRef::as_ref).collect();
        let reply = self.pipe.call(&Request::Run(run), &payloads, timeout)?;
        let Reply::Result { outputs, seconds } = reply else {
            return Err(self.pipe.broke("it did not answer `run` with `result`"));
        };

        let mut room =
            (self.outputs.iter().map(bytes).sum::<usize>() + (1 << 20)) * MAX_OUTPUT_GROWTH;
        let shared = self.memory.as_ref().map_or(&[][..], Memory::bytes);
        let mut received = Vec::new();
        for TensorHeader { element, shape, offset, .. } in outputs {
            let Some(len) = element.bytes(&shape).filter(|&len| len <= room) else {
                return Err(self.pipe.broke(&format!("an output of shape {shape:?} is too large")));
            };
            room -= len;
            let data = match offset.map(|offset| shared.get(offset..)?.get(..len)) {
                Some(Some(data)) => data.into(),
                Some(None) => return Err(self.pipe.broke("an output lies outside the memory")),
                None => match message::receive_bytes(&mut self.pipe.0, len) {
                    Ok(data) => data.into(),
                    Err(error) => return Err(self.pipe.failed(error)),
                },
            };
            received.push(Output { element, shape, data });
        }
        Ok((received, seconds))
    }

    /// Puts the inputs in the shared memory or, where there is none, in `piped`.
    fn lay_out<'a>(
        &mut self,
        inputs: &[Input<'a>],
        piped: &mut Vec<Cow<'a, [u8]>>,
    ) -> io::Result<Run> {
        let mut end = 0;
        let mut place = |port: &Port| {
            let offset = end;
            end += bytes(port).next_multiple_of(ALIGNMENT);
            offset
        };
        let input_offsets: Vec<usize> = self.inputs.iter().map(&mut place).collect();
        let output_offsets = self.outputs.iter().map(&mut place).collect();
        let mut shared = self.memory.as_mut().map(|memory| memory.at_least(end)).transpose()?;

        let mut headers = Vec::new();
        for ((port, input), offset) in self.inputs.iter().zip(inputs).zip(input_offsets) {
            let (element, shape) = (port.element, port.shape.clone());
            let mut header = TensorHeader { element, shape, offset: None, start: None };
            let data: Option<Cow<'a, [u8]>> = match *input {
                Input::Bytes(data) => Some(data.into()),
                Input::Range(start) if self.hello.can(Capability::Ranges) => {
                    header.start = Some(start);
                    None
                }
                Input::Range(start) => {
                    Some(Dtype::F32.write_bits((start.into()..).take(bytes(port) / 4)).into())
                }
            };
            match (data, &mut shared) {
                (Some(data), Some(shared)) => {
                    shared[offset..][..data.len()].copy_from_slice(&data);
                    header.offset = Some(offset);
                }
                (data, _) => piped.extend(data),
            }
            headers.push(header);
        }
        let (memory_bytes, output_offsets) =
            shared.map_or((0, Vec::new()), |shared| (shared.len(), output_offsets));
        Ok(Run { inputs: headers, memory_bytes, output_offsets })
    }
}

fn bytes(port: &Port) -> usize {
    port.element.size() * port.shape.iter().product::<usize>()
}

impl Pipe {
    fn call(
        &mut self,
        request: &Request,
        payloads: &[&[u8]],
        timeout: Duration,
    ) -> Result<Reply, RunnerError> {
        (self.0.get_mut().deadline, self.1) = (Instant::now() + timeout, timeout);
        let sent = message::send(self.0.get_mut(), request, payloads);
        match sent.and_then(|()| message::receive_reply(&mut self.0)) {
            Ok(Reply::Unsupported { message }) => Err(RunnerError::Unsupported(message)),
            Ok(Reply::Error { message }) => Err(self.crashed(message)),
            Ok(reply) => Ok(reply),
            Err(error) => Err(self.failed(error)),
        }
    }

    fn failed(&mut self, error: io::Error) -> RunnerError {
        match error.kind() {
            ErrorKind::TimedOut => {
                RunnerError::TimedOut { after: self.1, stderr: self.0.get_mut().end(false).1 }
            }
            ErrorKind::InvalidData => self.broke(&format!("it wrote {error}")),
            ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
                let (status, stderr) = self.0.get_mut().end(true);
                let how = status.map_or(String::new(), |status| format!(" with {status}"));
                RunnerError::Crashed { detail: format!("the runner ended{how}"), stderr }
            }
            _ => self.crashed(format!("the runner could not be reached: {error}")),
        }
    }

    fn broke(&mut self, how: &str) -> RunnerError {
        self.crashed(format!("the runner broke the protocol: {how}"))
    }

    fn crashed(&mut self, detail: String) -> RunnerError {
        RunnerError::Crashed { detail, stderr: self.0.get_mut().end(false).1 }
    }
}
