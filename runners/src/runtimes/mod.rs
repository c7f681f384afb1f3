//! The runtimes that ulpwatch knows by name. A new one is an adapter file and an entry here.

mod tract;

use crate::guest::Start;

pub struct Known {
    pub name: &'static str,
    pub source: Source,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// Linked into ulpwatch, and perhaps also to be had as a wheel.
    BuiltIn(Start, Option<Wheel>),
    Wheel(Wheel),
}

/// A runtime's Python package, which has the runtime's name.
#[derive(Clone, Copy)]
pub struct Wheel {
    /// The source of its adapter.
    pub adapter: &'static str,
    /// Its part of a [`Script`](crate::Script): a template that defines `VERSION` and `run`.
    pub script: &'static str,
    /// What a release needs beside it, given the numbers of its version.
    pub needs: fn(&[u64]) -> Needs,
}

pub struct Needs {
    /// The versions of Python that the release has wheels for.
    pub python: &'static str,
    pub packages: &'static [&'static str],
    /// Whether what the wheel itself declares is installed too.
    pub declared: bool,
}

impl Needs {
    const fn new(python: &'static str, packages: &'static [&'static str]) -> Self {
        Self { python, packages, declared: true }
    }

    const fn only(python: &'static str, packages: &'static [&'static str]) -> Self {
        Self { python, packages, declared: false }
    }
}

pub const KNOWN: &[Known] = &[
    Known {
        name: "tract",
        source: Source::BuiltIn(
            tract::start,
            Some(Wheel {
                adapter: include_str!("../../python/run_tract.py"),
                script: include_str!("../../repro/tract.py.j2"),
                needs: |_| Needs::new(">=3.10,<3.14", &["numpy"]),
            }),
        ),
    },
    Known {
        name: "onnxruntime",
        source: Source::Wheel(Wheel {
            adapter: include_str!("../../python/run_onnxruntime.py"),
            script: include_str!("../../repro/onnxruntime.py.j2"),
            // Up to 1.18 it crashes with NumPy 2, and mostly does not say so.
            needs: |version| match version {
                [1, ..17, ..] => Needs::new(">=3.9,<3.12", &["numpy<2"]),
                [1, ..19, ..] => Needs::new(">=3.9,<3.13", &["numpy<2"]),
                [1, ..20, ..] => Needs::new(">=3.9,<3.13", &["numpy"]),
                _ => Needs::new(">=3.11,<3.14", &["numpy"]),
            },
        }),
    },
    Known {
        name: "openvino",
        source: Source::Wheel(Wheel {
            adapter: include_str!("../../python/run_openvino.py"),
            script: include_str!("../../repro/openvino.py.j2"),
            // It declares a package that sends telemetry, and runs without it.
            needs: |version| match version {
                [..2025, ..] => Needs::only(">=3.9,<3.12", &["numpy<2", "packaging"]),
                [2025, ..] => Needs::only(">=3.10,<3.13", &["numpy<2.2", "packaging"]),
                _ => Needs::only(">=3.11,<3.14", &["numpy<2.5", "packaging"]),
            },
        }),
    },
];

pub fn find(name: &str) -> Option<&'static Known> {
    KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(name))
}

impl Known {
    pub fn wheel(&self) -> Option<Wheel> {
        match self.source {
            Source::BuiltIn(_, wheel) => wheel,
            Source::Wheel(wheel) => Some(wheel),
        }
    }
}
