//! Walks a file's chunks, and finds the next one after damage.

use super::Cause;
use crate::format::chunk::{HEADER_BYTES, Header};
use crate::format::{MAGIC, PREAMBLE_BYTES, VERSION};
use std::fs::File;
use std::os::unix::fs::FileExt;

const READ_AHEAD_BYTES: u64 = 128 << 10;

/// Refuses all but a trace of this version, and returns its size.
pub(crate) fn check_preamble(file: &File) -> Result<u64, Cause> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(Cause::NotAFile);
    }
    match metadata.len() {
        0 => return Err(Cause::Empty),
        size if size < PREAMBLE_BYTES as u64 => return Err(Cause::Foreign),
        _ => {}
    }
    let (mut magic, mut version) = ([0; MAGIC.len()], [0; 4]);
    file.read_exact_at(&mut magic, 0)?;
    file.read_exact_at(&mut version, MAGIC.len() as u64)?;
    match (magic, u32::from_le_bytes(version)) {
        (MAGIC, VERSION) => Ok(metadata.len()),
        (MAGIC, version) if version > VERSION => Err(Cause::Newer(version)),
        _ => Err(Cause::Foreign),
    }
}

pub enum Step<'a> {
    /// A chunk whose checksums hold.
    Chunk {
        header: Header,
        stored_at: u64,
        stored: &'a [u8],
    },
    /// Bytes that start no such chunk.
    Skipped(u64),
}

pub struct Scanner<'a> {
    file: &'a File,
    size: u64,
    position: u64,
    window: Vec<u8>,
    window_at: u64,
    /// Bytes checksummed in vain. Overlapping false chunks would otherwise take quadratic time.
    wasted: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(file: &'a File) -> Result<Self, Cause> {
        let size = check_preamble(file)?;
        Ok(Self {
            file,
            size,
            position: PREAMBLE_BYTES as u64,
            window: Vec::new(),
            window_at: 0,
            wasted: 0,
        })
    }

    pub fn step(&mut self) -> Result<Option<Step<'_>>, Cause> {
        let start = self.position;
        while self.position < self.size {
            let Some(header) = self.whole_chunk()? else {
                self.position += 1;
                continue;
            };
            if self.position > start {
                break;
            }
            let stored_at = start + HEADER_BYTES as u64;
            self.position = stored_at + header.stored_bytes as u64;
            let stored = self
                .bytes(stored_at, header.stored_bytes)?
                .unwrap_or_default();
            return Ok(Some(Step::Chunk {
                header,
                stored_at,
                stored,
            }));
        }
        Ok((self.position > start).then_some(Step::Skipped(self.position - start)))
    }

    /// The header at the current position, if a whole chunk starts there.
    fn whole_chunk(&mut self) -> Result<Option<Header>, Cause> {
        let at = self.position;
        let bytes = self.bytes(at, HEADER_BYTES)?.and_then(<[u8]>::first_chunk);
        let Some(header) = bytes.and_then(Header::parse) else {
            return Ok(None);
        };
        let Some(chunk) = self.bytes(at, HEADER_BYTES + header.stored_bytes)? else {
            return Ok(None);
        };
        if header.matches(&chunk[HEADER_BYTES..]) {
            return Ok(Some(header));
        }
        self.wasted += header.stored_bytes as u64;
        if self.wasted > 2 * self.size {
            return Err(Cause::Corrupt("its chunks overlap"));
        }
        Ok(None)
    }

    /// Returns `None` past the end of the file.
    fn bytes(&mut self, at: u64, length: usize) -> Result<Option<&[u8]>, Cause> {
        let end = at + length as u64;
        if end > self.size {
            return Ok(None);
        }
        if at < self.window_at || end > self.window_at + self.window.len() as u64 {
            let wanted = (length as u64 + READ_AHEAD_BYTES).min(self.size - at);
            self.window.resize(wanted as usize, 0);
            self.file.read_exact_at(&mut self.window, at)?;
            self.window_at = at;
        }
        Ok(Some(
            &self.window[(at - self.window_at) as usize..][..length],
        ))
    }
}
