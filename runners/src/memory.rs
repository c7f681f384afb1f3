//! The memory that a host shares with one runner.

use std::fs::File;
use std::io;

use memmap2::MmapMut;

/// Holds the number of the file descriptor that a runner inherits. `ssh` and `adb` drop the
/// variable, and the runner then rightly finds that it has no shared memory.
pub const MEMORY_FD_VARIABLE: &str = "ULPWATCH_MEMORY_FD";

/// Tensors start on a cache line, as vector kernels like them.
pub const ALIGNMENT: usize = 64;

pub struct Memory {
    pub file: File,
    map: Option<MmapMut>,
}

impl Memory {
    /// A memfd, since a container's `/dev/shm` is only 64 MB. It cannot shrink, so a runner cannot
    /// make the host fault on it.
    #[cfg(target_os = "linux")]
    pub fn create() -> io::Result<Option<Self>> {
        let options = memfd::MemfdOptions::new().allow_sealing(true);
        let memfd = options.create("ulpwatch").map_err(io::Error::other)?;
        memfd.add_seal(memfd::FileSeal::SealShrink).map_err(io::Error::other)?;
        Ok(Some(Self::open(memfd.into_file())))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn create() -> io::Result<Option<Self>> {
        Ok(None)
    }

    pub fn open(file: File) -> Self {
        Self { file, map: None }
    }

    /// All of the memory, grown to at least `len` bytes.
    pub fn at_least(&mut self, len: usize) -> io::Result<&mut [u8]> {
        if self.bytes().len() < len {
            if self.file.metadata()?.len() < len as u64 {
                self.file.set_len(len as u64)?;
            }
            // SAFETY: the file cannot shrink, and the two sides take turns. A runner that writes out
            // of turn changes only bytes that are read as numbers, for which any bits are valid.
            self.map = Some(unsafe { MmapMut::map_mut(&self.file) }?);
        }
        Ok(self.map.as_deref_mut().unwrap_or_default())
    }

    pub fn bytes(&self) -> &[u8] {
        self.map.as_deref().unwrap_or_default()
    }
}
