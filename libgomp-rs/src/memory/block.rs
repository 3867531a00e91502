//! One allocation: the program's bytes, preceded by a header that says how to free them.

use std::ffi::c_void;
use std::ptr::NonNull;

use super::{Request, managed, pages, pinned};
use crate::settings::allocator::{MANAGED_MEMORY, Partition, Traits};

/// What `malloc` guarantees, and so the least alignment of any block.
const MALLOC_ALIGNMENT: usize = align_of::<libc::max_align_t>();

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Heap,
    Pages,
    PinnedArena,
    Managed { device: u16 },
}

#[repr(C, align(16))]
struct Header {
    /// The start and length of what the source gave.
    base: NonNull<u8>,
    length: usize,
    size: usize,
    owner: usize,
    source: Source,
    pooled: bool,
}

const _: () = assert!(size_of::<Header>().is_multiple_of(MALLOC_ALIGNMENT));

/// Points at a valid header, right after which the program's bytes begin.
pub struct Block(NonNull<Header>);

impl Block {
    pub fn new(request: Request, traits: &Traits, owner: usize) -> Option<Self> {
        let alignment = request.alignment.max(MALLOC_ALIGNMENT);
        let overhead = size_of::<Header>() + (alignment - MALLOC_ALIGNMENT);
        let length = request.size.checked_add(overhead)?;
        // Less than a page cannot be laid out over nodes.
        let partitioned =
            traits.partition != Partition::Environment && length >= host_process::page_size();
        let managed = (owner == MANAGED_MEMORY).then(|| managed::take(length, request.zeroed));
        let (base, source) = if let Some(Some((base, device))) = managed {
            (base, Source::Managed { device })
        } else if traits.pinned && length <= pinned::LONGEST {
            (pinned::take(length)?, Source::PinnedArena)
        } else if traits.pinned || partitioned {
            (pages::map(length, traits)?, Source::Pages)
        } else {
            (from_heap(length, request.zeroed)?, Source::Heap)
        };
        let start = (base.addr().get() + size_of::<Header>()).next_multiple_of(alignment);
        // SAFETY: `base` has `MALLOC_ALIGNMENT`, so `start` is at most `overhead` past it, and the
        // header before `start` is aligned and inside the allocation.
        unsafe {
            let header = base.add(start - base.addr().get()).cast::<Header>().sub(1);
            header.write(Header {
                base,
                length,
                size: request.size,
                owner,
                source,
                pooled: traits.pool_size.is_some(),
            });
            Some(Self(header))
        }
    }

    /// # Safety
    /// `memory` is null, or came from [`Block::into_raw`] and has not been released.
    pub unsafe fn from_raw(memory: *mut c_void) -> Option<Self> {
        // SAFETY: the caller's contract puts a header before `memory`.
        NonNull::new(memory).map(|memory| Self(unsafe { memory.cast::<Header>().sub(1) }))
    }

    pub fn into_raw(self) -> *mut c_void {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    fn header(&self) -> &Header {
        // SAFETY: the type's invariant.
        unsafe { self.0.as_ref() }
    }

    pub fn size(&self) -> usize {
        self.header().size
    }

    /// The handle of the allocator that met the request, which may have been a fallback.
    pub fn owner(&self) -> usize {
        self.header().owner
    }

    pub fn is_pooled(&self) -> bool {
        self.header().pooled
    }

    /// Resizes with `realloc`, which seldom copies, where the owner's `traits` allow that.
    pub fn try_resize(&mut self, size: usize, traits: &Traits) -> bool {
        let header = self.header();
        let plain = header.source == Source::Heap
            && !header.pooled
            && header.base == self.0.cast()
            && traits.alignment <= MALLOC_ALIGNMENT
            && traits.partition == Partition::Environment;
        let Some(length) = size.checked_add(size_of::<Header>()).filter(|_| plain) else {
            return false;
        };
        // SAFETY: the header is at the start of memory from `malloc`, so it moves with it.
        unsafe {
            let Some(base) = NonNull::new(libc::realloc(self.0.as_ptr().cast(), length)) else {
                return false;
            };
            self.0 = base.cast();
            self.0.as_mut().base = base.cast();
            self.0.as_mut().length = length;
            self.0.as_mut().size = size;
        }
        true
    }

    pub fn release(self) {
        let Header { base, length, .. } = *self.header();
        // SAFETY: the header says where the memory came from, and `self` is consumed.
        unsafe {
            match self.header().source {
                Source::Heap => libc::free(base.as_ptr().cast()),
                Source::Pages => pages::unmap(base, length),
                Source::PinnedArena => pinned::release(base, length),
                Source::Managed { device } => managed::release(base, device),
            }
        }
    }
}

fn from_heap(length: usize, zeroed: bool) -> Option<NonNull<u8>> {
    // SAFETY: neither call has preconditions.
    let memory = unsafe {
        if zeroed {
            libc::calloc(1, length)
        } else {
            libc::malloc(length)
        }
    };
    NonNull::new(memory.cast())
}
