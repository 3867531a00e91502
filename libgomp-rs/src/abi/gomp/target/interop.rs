//! The `interop` construct.

use super::constructs::directive;
use crate::abi::array::array;
use crate::device::{construct, interop};
use crate::thread::Thread;
use std::ffi::{c_char, c_void};

export!(with_caller "GOMP_interop", "GOMP_5.1.3", interop_construct);
/// # Safety
/// The arrays are as GCC lays them out.
unsafe extern "C" fn interop_construct(
    device: i32,
    init_count: u32,
    init: *const *mut usize,
    _init_types: *const i32,
    _preferred_types: *const *const c_char,
    _use_count: u32,
    _used: *const usize,
    destroy_count: u32,
    destroy: *const *mut usize,
    flags: u32,
    dependences: *const c_void,
) {
    // SAFETY: the caller's contract.
    unsafe {
        let directive = directive(device, flags, dependences);
        construct::interop(Thread::current(), &directive, init_count > 0);
        let destroyed = array(destroy, destroy_count as usize);
        for object in array(init, init_count as usize).iter().chain(destroyed) {
            object.write(interop::NONE);
        }
    }
}
