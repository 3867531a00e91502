//! Task reductions: GCC's description of the variables, and the threads' private copies.

use host_process::diagnostic::out_of_memory;
use std::ptr::NonNull;

// A descriptor's words.
const VARIABLES: usize = 0;
const BYTES_PER_THREAD: usize = 1;
/// Holds the alignment until the copies exist.
const COPIES_START: usize = 2;
const NEXT: usize = 4;
const COPIES_END: usize = 6;
const FIRST_VARIABLE: usize = 7;
/// A variable's address, its offset among one thread's copies, and a spare word.
const WORDS_PER_VARIABLE: usize = 3;

/// An array that GCC lays out for a construct's reductions. It may link to further ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Descriptor(NonNull<usize>);

/// Where a variable and one thread's copy of it are.
pub struct Mapping {
    pub original: usize,
    pub private: usize,
}

impl Descriptor {
    /// # Safety
    /// `words` is null or a descriptor, which outlives every use of the result.
    pub unsafe fn new(words: *mut usize) -> Option<Self> {
        NonNull::new(words).map(Self)
    }

    fn get(self, word: usize) -> usize {
        // SAFETY: the contract of `new`; callers stay within the header and the variables.
        unsafe { self.0.add(word).read() }
    }

    fn set(self, word: usize, value: usize) {
        // SAFETY: as in `get`. It is written only before any task can read it.
        unsafe { self.0.add(word).write(value) }
    }

    fn chain(self) -> impl Iterator<Item = Self> {
        // SAFETY: a linked descriptor lives as long as the first.
        let next = |this: &Self| unsafe { Self::new(this.get(NEXT) as *mut usize) };
        std::iter::successors(Some(self), next)
    }

    /// Each variable's address and offset.
    fn variables(self) -> impl Iterator<Item = (usize, usize)> {
        let starts = (0..self.get(VARIABLES)).map(|n| FIRST_VARIABLE + n * WORDS_PER_VARIABLE);
        starts.map(move |start| (self.get(start), self.get(start + 1)))
    }

    /// Tells the program where the copies are.
    pub fn attach(self, storage: &Storage) {
        for (descriptor, &(start, bytes)) in self.chain().zip(&storage.0) {
            descriptor.set(COPIES_START, start);
            descriptor.set(COPIES_END, start + bytes);
        }
    }

    /// Gives the descriptor copies of its own, until [`Descriptor::free_copies`].
    pub fn allocate_copies(self, threads: u32) {
        let mut storage = Storage::new(self, threads);
        self.attach(&storage);
        storage.0.clear();
    }

    /// # Safety
    /// The descriptor had [`Descriptor::allocate_copies`], and the copies are no longer used.
    pub unsafe fn free_copies(self) {
        let blocks = self.chain().map(|this| (this.get(COPIES_START), 0));
        drop(Storage(blocks.collect()));
    }

    /// Tells the program that the construct was skipped, and has nothing to merge.
    pub fn mark_unused(self) {
        self.set(COPIES_START, 0);
    }

    /// Looks up `address`, which is that of a variable or of any thread's copy of one.
    pub fn map(self, address: usize, thread_num: u32) -> Option<Mapping> {
        self.chain().find_map(|this| {
            let (start, stride) = (this.get(COPIES_START), this.get(BYTES_PER_THREAD));
            let is_copy = (start..this.get(COPIES_END)).contains(&address);
            let (original, offset) = if is_copy {
                let offset = (address - start) % stride;
                let variable = this.variables().find(|variable| variable.1 == offset);
                (variable.map_or(0, |variable| variable.0), offset)
            } else {
                this.variables().find(|variable| variable.0 == address)?
            };
            let private = start + thread_num as usize * stride + offset;
            Some(Mapping { original, private })
        })
    }
}

/// Zeroed copies for a whole team: the address and size of a block for each linked descriptor.
pub struct Storage(Vec<(usize, usize)>);

impl Storage {
    /// `descriptor` has no copies yet.
    pub fn new(descriptor: Descriptor, threads: u32) -> Self {
        let allocate = |this: Descriptor| {
            let bytes = this.get(BYTES_PER_THREAD).saturating_mul(threads as usize);
            (allocate_zeroed(bytes, this.get(COPIES_START)), bytes)
        };
        Self(descriptor.chain().map(allocate).collect())
    }

    /// One block, such as scans and conditional `lastprivate` share.
    pub fn scratch(bytes: usize) -> Self {
        Self(vec![(allocate_zeroed(bytes, 64), bytes)])
    }

    pub fn start(&self) -> usize {
        self.0[0].0
    }
}

/// The program's own allocator, since the block holds its variables and is freed without a layout.
fn allocate_zeroed(bytes: usize, alignment: usize) -> usize {
    let mut block = std::ptr::null_mut();
    let alignment = alignment.max(size_of::<usize>());
    // SAFETY: `block` is valid for writing, and on success points to `bytes` bytes.
    unsafe {
        if libc::posix_memalign(&mut block, alignment, bytes.max(1)) != 0 {
            out_of_memory(bytes);
        }
        block.write_bytes(0, bytes);
    }
    block as usize
}

impl Drop for Storage {
    fn drop(&mut self) {
        for &(start, _) in &self.0 {
            // SAFETY: the block came from `allocate_zeroed`, and this owns it.
            unsafe { libc::free(start as *mut libc::c_void) };
        }
    }
}
