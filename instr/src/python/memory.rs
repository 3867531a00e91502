//! Reads the interpreter's objects, which a sample may find half made or already freed.

use crate::unwind::is_readable;

const PAGE_BYTES: u64 = 4096;
const KNOWN_PAGES: usize = 32;
/// A divisor of a page. Most objects lie within one block, and so take one call of the kernel.
const BLOCK_BYTES: u64 = 512;
const KNOWN_BLOCKS: usize = 128;
const COPIED_BYTES: usize = 512 << 10;
/// No name or line table is longer.
const MOST_BYTES: u64 = 1 << 24;

pub trait Memory {
    /// They are to be used within the same walk.
    fn bytes<'a>(&mut self, address: u64, length: u64) -> Option<&'a [u8]>;

    #[inline(always)]
    fn array<const N: usize>(&mut self, base: u64, offset: u64) -> Option<[u8; N]> {
        (self.bytes(base.wrapping_add(offset), N as u64)?.try_into()).ok()
    }

    #[inline(always)]
    fn word(&mut self, base: u64, offset: u64) -> Option<u64> {
        self.array(base, offset).map(u64::from_ne_bytes)
    }

    #[inline(always)]
    fn int(&mut self, base: u64, offset: u64) -> Option<i64> {
        Some(i32::from_ne_bytes(self.array(base, offset)?).into())
    }
}

/// Asks the kernel about each page. One serves for one walk.
#[derive(Default)]
pub struct Checked([u64; KNOWN_PAGES]);

impl Memory for Checked {
    fn bytes<'a>(&mut self, address: u64, length: u64) -> Option<&'a [u8]> {
        let end = address.checked_add(length);
        let end = end.filter(|_| address >= PAGE_BYTES && length <= MOST_BYTES)?;
        for page in address / PAGE_BYTES..end.div_ceil(PAGE_BYTES) {
            let known = &mut self.0[page as usize % KNOWN_PAGES];
            if *known != page {
                *known = is_readable(page * PAGE_BYTES).then_some(page)?;
            }
        }
        // SAFETY: the pages can be read.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, length as usize) })
    }
}

/// Has the kernel copy what it reads, which is safe even if another thread unmaps that meanwhile.
pub struct Copies {
    buffer: Box<[u8]>,
    used: usize,
    /// The addresses of blocks that this walk has copied, with their places in the buffer.
    blocks: [Option<(u64, usize)>; KNOWN_BLOCKS],
    pid: libc::pid_t,
}

impl Default for Copies {
    fn default() -> Self {
        Self {
            buffer: vec![0; COPIED_BYTES].into(),
            used: 0,
            blocks: [None; KNOWN_BLOCKS],
            pid: std::process::id().cast_signed(),
        }
    }
}

impl Copies {
    /// Before each walk.
    pub fn clear(&mut self) {
        (self.used, self.blocks) = (0, [None; KNOWN_BLOCKS]);
    }

    /// Gives the copy's place in the buffer.
    fn copy(&mut self, address: u64, length: u64) -> Option<usize> {
        let at = self.used;
        let copy = self.buffer[at..].get_mut(..length as usize)?;
        let (start, iov_len) = (copy.as_mut_ptr(), copy.len());
        let [to, from] =
            [start.cast(), address as _].map(|iov_base| libc::iovec { iov_base, iov_len });
        self.used += iov_len;
        // SAFETY: the call writes only to the copy.
        let copied = unsafe { libc::process_vm_readv(self.pid, &to, 1, &from, 1, 0) };
        (copied == iov_len as isize).then_some(at)
    }

    fn copy_block(&mut self, address: u64) -> Option<usize> {
        let slot = (address / BLOCK_BYTES) as usize % KNOWN_BLOCKS;
        if self.blocks[slot].is_none_or(|it| it.0 != address) {
            self.blocks[slot] = Some((address, self.copy(address, BLOCK_BYTES)?));
        }
        Some(self.blocks[slot]?.1)
    }
}

impl Memory for Copies {
    fn bytes<'a>(&mut self, address: u64, length: u64) -> Option<&'a [u8]> {
        let offset = address % BLOCK_BYTES;
        let at = match length <= BLOCK_BYTES - offset {
            true => self.copy_block(address - offset)? + offset as usize,
            false => self.copy(address, length)?,
        };
        // SAFETY: the copy stays as it is until the next walk.
        Some(unsafe { std::slice::from_raw_parts(self.buffer[at..].as_ptr(), length as usize) })
    }
}

pub struct Trusted(());

impl Trusted {
    /// # Safety
    /// It is asked only for parts of live objects.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

impl Memory for Trusted {
    #[inline(always)]
    fn bytes<'a>(&mut self, address: u64, length: u64) -> Option<&'a [u8]> {
        // SAFETY: the contract of `new`.
        (address >= PAGE_BYTES)
            .then(|| unsafe { std::slice::from_raw_parts(address as *const u8, length as usize) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_that_leaves_mapped_pages_fails() {
        let (protection, flags) = (libc::PROT_READ, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new, and so is ours to change.
        let end = unsafe {
            let start = libc::mmap(std::ptr::null_mut(), 2 << 16, protection, flags, -1, 0);
            libc::mprotect(start.byte_add(1 << 16), 1 << 16, libc::PROT_NONE);
            start as u64 + (1 << 16)
        };
        let (mut checked, mut copies) = (Checked::default(), Copies::default());
        let addresses = [end - 8, end - 7, end, 0, !3];
        let words = addresses.map(|it| checked.word(it, 0));
        assert_eq!(words, [Some(0), None, None, None, None]);
        assert_eq!(addresses.map(|it| copies.word(it, 0))[1..], words[1..]);
    }
}
