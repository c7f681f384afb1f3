//! Tensors in NumPy's `.npz` format.

use std::io::Write;

use rawzip::{Error, ZipArchiveWriter};

use crate::{Element, Tensor};

/// The magic string, and version 1.0 of the `.npy` format.
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The data begin at a multiple of this.
const ALIGNMENT: usize = 64;

impl Element {
    /// NumPy's name and code for the type. It has no bf16, whose bits it gets as `uint16`.
    pub fn numpy(self) -> (String, String) {
        let kind = match self {
            Self::Bool => return ("bool".to_owned(), "|b1".to_owned()),
            Self::F16 | Self::F32 | Self::F64 => "float",
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => "int",
            Self::U8 | Self::U16 | Self::U32 | Self::U64 | Self::Bf16 => "uint",
        };
        (format!("{kind}{}", 8 * self.size()), format!("<{}{}", &kind[..1], self.size()))
    }
}

pub fn to_npz<'a>(
    tensors: impl IntoIterator<Item = (&'a str, &'a Tensor)>,
) -> Result<Vec<u8>, Error> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, Tensor { element, shape, data }) in tensors {
        let (code, dims) = (element.numpy().1, shape.iter().map(|dim| format!("{dim},")));
        let dims: String = dims.collect();
        let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({dims})}}");
        let before = MAGIC.len() + size_of::<u16>();
        let len = (before + header.len() + 1).next_multiple_of(ALIGNMENT) - before;
        let header = format!("{header:0$}\n", len - 1);
        let path = format!("{name}.npy");
        let (mut entry, config) = archive.new_file(path.as_str()).start()?;
        let mut file = config.wrap(&mut entry);
        file.write_all(&[MAGIC, &(len as u16).to_le_bytes(), header.as_bytes(), data].concat())?;
        let (_, descriptor) = file.finish()?;
        entry.finish(descriptor)?;
    }
    archive.finish()
}
