//! `omp_alloc` and its allocators.
//!
//! A handle is a small number for a predefined allocator, and otherwise the address of an
//! [`Allocator`]. The null handle stands for the task's default; callers replace it first.

mod block;
pub mod fortran;
pub mod managed;
mod pages;
mod pinned;

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use host_process::diagnostic;
use host_process::fork::Lazy;

use crate::settings::allocator::{self, Fallback, Traits};
use block::Block;

/// Handles from here up are addresses: Linux never maps the first page.
const FIRST_ADDRESS: usize = 4096;

#[derive(Clone, Copy)]
pub struct Request {
    pub size: usize,
    pub alignment: usize,
    pub zeroed: bool,
}

impl Request {
    pub fn new(size: usize, alignment: usize) -> Self {
        Self {
            size,
            alignment,
            zeroed: false,
        }
    }

    /// A size that overflows becomes one that no allocator can meet, so that fallbacks apply.
    pub fn zeroed_array(count: usize, element_size: usize, alignment: usize) -> Self {
        Self {
            zeroed: true,
            ..Self::new(count.saturating_mul(element_size), alignment)
        }
    }
}

/// The same traits as the libgomp in a GPU's code keeps them. It reads these words through a handle.
type ForGpu = [usize; 7];

/// A copy of its bytes is an allocator too.
#[repr(C)]
pub struct Allocator {
    for_gpu: ForGpu,
    traits: Traits,
    /// The bytes that were asked for and not yet freed. Counted only under a pool size.
    pool_used: AtomicUsize,
}

impl Allocator {
    const fn new(traits: Traits) -> Self {
        Self::for_any_device(traits, [0; _])
    }

    pub const fn for_any_device(traits: Traits, for_gpu: ForGpu) -> Self {
        Self {
            for_gpu,
            traits,
            pool_used: AtomicUsize::new(0),
        }
    }

    /// # Safety
    /// `handle` is predefined, or came from [`create`] and is not destroyed during `'a`.
    unsafe fn from_handle<'a>(handle: usize) -> &'a Self {
        const LAST_RESORT: Traits = Traits {
            fallback: Fallback::Null,
            ..Traits::DEFAULT
        };
        static ORDINARY: Allocator = Allocator::new(LAST_RESORT);
        static PINNED: Allocator = Allocator::new(Traits {
            pinned: true,
            ..LAST_RESORT
        });
        static FROM_ENVIRONMENT: Lazy<Allocator> =
            Lazy::new(|| Allocator::new(crate::settings::get().allocator_traits));
        match handle {
            allocator::PINNED_MEMORY => &PINNED,
            allocator::FROM_ENVIRONMENT => &FROM_ENVIRONMENT,
            // SAFETY: the caller's contract.
            FIRST_ADDRESS.. => unsafe { &*ptr::with_exposed_provenance(handle) },
            _ => &ORDINARY,
        }
    }

    fn charge(&self, size: usize) -> usize {
        size.saturating_add(self.traits.pool_overhead)
    }

    /// Takes a block of `size` bytes from the pool, which is about to get one of `credit` back.
    fn reserve(&self, size: usize, credit: Option<usize>) -> bool {
        self.traits.pool_size.is_none_or(|pool_size| {
            let limit = pool_size.saturating_add(credit.map_or(0, |it| self.charge(it)));
            let add = |used: usize| {
                used.checked_add(self.charge(size))
                    .filter(|&total| total <= limit)
            };
            self.pool_used.fetch_update(Relaxed, Relaxed, add).is_ok()
        })
    }

    fn give_back(&self, size: usize) {
        if self.traits.pool_size.is_some() {
            self.pool_used.fetch_sub(self.charge(size), Relaxed);
        }
    }
}

pub fn create(traits: Traits) -> usize {
    Box::into_raw(Box::new(Allocator::new(traits))).expose_provenance()
}

/// # Safety
/// `handle` is valid, and if it came from [`create`] it is not used again.
pub unsafe fn destroy(handle: usize) {
    if handle >= FIRST_ADDRESS {
        // SAFETY: the caller's contract; `create` made this box.
        drop(unsafe { Box::from_raw(ptr::with_exposed_provenance_mut::<Allocator>(handle)) });
    }
}

/// Null for an empty request, an alignment that is no power of two, or a null fallback.
///
/// # Safety
/// `handle` and the allocators that it falls back on are valid.
pub unsafe fn allocate(request: Request, handle: usize) -> *mut c_void {
    if request.size == 0 || !request.alignment.max(1).is_power_of_two() {
        return ptr::null_mut();
    }
    // SAFETY: the caller's contract.
    let block = unsafe { allocate_replacing(request, handle, None) };
    block.map_or(ptr::null_mut(), Block::into_raw)
}

/// Tries `handle`, then its fallbacks. The pool that holds `replaced` counts it as free.
///
/// # Safety
/// As for [`allocate`].
unsafe fn allocate_replacing(
    mut request: Request,
    mut handle: usize,
    replaced: Option<&Block>,
) -> Option<Block> {
    loop {
        // SAFETY: the caller's contract.
        let allocator = unsafe { Allocator::from_handle(handle) };
        let traits = &allocator.traits;
        // The alignment holds for fallbacks too: the program relies on it wherever memory is from.
        request.alignment = request.alignment.max(traits.alignment);
        let credit = replaced.filter(|block| block.owner() == handle);
        if allocator.reserve(request.size, credit.map(Block::size)) {
            match Block::new(request, traits, handle) {
                Some(block) => return Some(block),
                None => allocator.give_back(request.size),
            }
        }
        handle = match traits.fallback {
            Fallback::DefaultMemory => allocator::DEFAULT_MEMORY,
            Fallback::Allocator => traits.fallback_allocator,
            Fallback::Null => return None,
            Fallback::Abort => diagnostic::out_of_memory(request.size),
        };
    }
}

/// # Safety
/// `memory` is null, or came from this module and is not used again.
pub unsafe fn free(memory: *mut c_void) {
    // SAFETY: the caller's contract.
    let Some(block) = (unsafe { Block::from_raw(memory) }) else {
        return;
    };
    if block.is_pooled() {
        // SAFETY: OpenMP forbids freeing memory whose allocator was destroyed.
        unsafe { Allocator::from_handle(block.owner()) }.give_back(block.size());
    }
    block.release();
}

/// Moves `memory` to `size` bytes from `handle`, or from its own allocator if `handle` is null.
/// On failure the result is null and `memory` stays as it is. A size of zero frees it.
///
/// # Safety
/// As for [`allocate`] and [`free`].
pub unsafe fn reallocate(memory: *mut c_void, size: usize, handle: usize) -> *mut c_void {
    // SAFETY: the caller's contract covers every call here.
    unsafe {
        let Some(mut old) = Block::from_raw(memory) else {
            return allocate(Request::new(size, 1), handle);
        };
        if size == 0 {
            free(memory);
            return ptr::null_mut();
        }
        let handle = match handle {
            allocator::NULL => old.owner(),
            chosen => chosen,
        };
        if handle == old.owner() && old.try_resize(size, &Allocator::from_handle(handle).traits) {
            return old.into_raw();
        }
        let Some(new) = allocate_replacing(Request::new(size, 1), handle, Some(&old)) else {
            return ptr::null_mut();
        };
        let moved = new.into_raw();
        ptr::copy_nonoverlapping(memory, moved, size.min(old.size()));
        free(memory);
        moved
    }
}

#[cfg(test)]
mod tests;
