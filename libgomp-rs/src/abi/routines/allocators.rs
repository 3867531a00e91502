//! Allocators, and memory from them.
//!
//! The `unsafe` routines share one contract: a handle is null, predefined, or made by
//! `omp_init_allocator` and not yet destroyed, and memory is null or live and from these routines.
//! Memory knows its own allocator, so the handle that the program gives with it is never read.

use std::ffi::c_void;

use super::saturate;
use crate::memory::{self, Request};
use crate::settings::Clients;
use crate::settings::allocator::{DEFAULT_MEMORY, NULL, Traits};
use crate::thread::Thread;

/// `omp_alloctrait_t`
#[repr(C)]
pub struct Trait {
    pub key: i32,
    pub value: usize,
}

fn or_default(handle: usize) -> usize {
    match handle {
        NULL => default(),
        chosen => chosen,
    }
}

export_query!("omp_get_default_allocator", "OMP_5.0.1", default);
pub extern "C" fn default() -> usize {
    Thread::current().icvs().default_allocator
}

export!("omp_set_default_allocator", "OMP_5.0.1", set_default);
pub extern "C" fn set_default(handle: usize) {
    let handle = match handle {
        NULL => DEFAULT_MEMORY,
        chosen => chosen,
    };
    Thread::current().update_icvs(|icvs| icvs.default_allocator = handle);
}

export!("omp_set_default_allocator_", "OMP_5.0.1", fortran_set);
extern "C" fn fortran_set(handle: &usize) {
    set_default(*handle);
}

export!("omp_init_allocator", "OMP_5.0.1", init);
/// # Safety
/// `traits` has `count` elements.
pub unsafe extern "C" fn init(space: usize, count: i32, traits: *const Trait) -> usize {
    let pairs = (0..count).map(|index| {
        // SAFETY: the caller's contract.
        let Trait { key, value } = unsafe { traits.offset(index as isize).read() };
        (key, value)
    });
    let traits = match Clients::so_far().libomp {
        true => Traits::decode_leniently(pairs),
        false => Traits::decode(space, pairs),
    };
    traits.map_or(NULL, memory::create)
}

export!("omp_init_allocator_", "OMP_5.0.1", fortran_init::<i32>);
export!("omp_init_allocator_8_", "OMP_5.0.1", fortran_init::<i64>);
unsafe extern "C" fn fortran_init<Integer: Copy + Into<i64>>(
    space: &usize,
    count: &Integer,
    traits: *const Trait,
) -> usize {
    // SAFETY: the contract is that of `init`.
    unsafe { init(*space, saturate((*count).into()), traits) }
}

export!("omp_destroy_allocator", "OMP_5.0.1", destroy);
pub unsafe extern "C" fn destroy(handle: usize) {
    // SAFETY: the module's contract.
    unsafe { memory::destroy(handle) }
}

export!("omp_destroy_allocator_", "OMP_5.0.1", fortran_destroy);
unsafe extern "C" fn fortran_destroy(handle: &usize) {
    // SAFETY: the module's contract.
    unsafe { memory::destroy(*handle) }
}

export!("omp_alloc", "OMP_5.0.1", alloc);
unsafe extern "C" fn alloc(size: usize, handle: usize) -> *mut c_void {
    // SAFETY: the module's contract.
    unsafe { aligned_alloc(1, size, handle) }
}

export!("omp_aligned_alloc", "OMP_5.0.2", aligned_alloc);
pub unsafe extern "C" fn aligned_alloc(
    alignment: usize,
    size: usize,
    handle: usize,
) -> *mut c_void {
    // SAFETY: the module's contract.
    unsafe { memory::allocate(Request::new(size, alignment), or_default(handle)) }
}

export!("omp_calloc", "OMP_5.0.2", calloc);
pub unsafe extern "C" fn calloc(count: usize, size: usize, handle: usize) -> *mut c_void {
    // SAFETY: the module's contract.
    unsafe { aligned_calloc(1, count, size, handle) }
}

export!("omp_aligned_calloc", "OMP_5.0.2", aligned_calloc);
unsafe extern "C" fn aligned_calloc(
    alignment: usize,
    count: usize,
    size: usize,
    handle: usize,
) -> *mut c_void {
    let request = Request::zeroed_array(count, size, alignment);
    // SAFETY: the module's contract.
    unsafe { memory::allocate(request, or_default(handle)) }
}

export!("omp_realloc", "OMP_5.0.2", realloc);
pub unsafe extern "C" fn realloc(old: *mut c_void, size: usize, handle: usize) -> *mut c_void {
    // SAFETY: the module's contract.
    unsafe {
        if old.is_null() {
            alloc(size, handle)
        } else {
            memory::reallocate(old, size, handle)
        }
    }
}

export!("omp_free", "OMP_5.0.1", free);
export!("GOMP_free", "GOMP_5.0.1", free);
pub unsafe extern "C" fn free(address: *mut c_void) {
    // SAFETY: the module's contract.
    unsafe { memory::free(address) }
}

export!("GOMP_alloc", "GOMP_5.0.1", alloc_variable);
/// For the `allocate` clause and directive, whose code never tests the result.
unsafe extern "C" fn alloc_variable(alignment: usize, size: usize, handle: usize) -> *mut c_void {
    // SAFETY: the module's contract.
    let address = unsafe { aligned_alloc(alignment, size, handle) };
    if address.is_null() && size > 0 {
        host_process::diagnostic::out_of_memory(size);
    }
    address
}

export!("GOMP_add_alloc", "GOMP_5.1.2", add_alloc);
extern "C" fn add_alloc(address: *mut c_void) {
    memory::fortran::remember(address.addr());
}

export!("GOMP_is_alloc", "GOMP_5.1.2", is_alloc);
extern "C" fn is_alloc(address: *mut c_void) -> bool {
    memory::fortran::forget(address.addr())
}
