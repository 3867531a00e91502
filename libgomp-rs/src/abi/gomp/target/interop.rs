//! The `interop` construct.

use super::constructs::directive;
use crate::abi::array::array;
use crate::device::construct;
use crate::device::interop::{Clauses, Init};
use crate::thread::Thread;
use std::ffi::{c_char, c_void};
use std::ptr;

const TARGETSYNC: i32 = 2;

export!(with_caller "GOMP_interop", "GOMP_5.1.3", interop_construct);
/// # Safety
/// The arrays are as GCC lays them out.
unsafe extern "C" fn interop_construct(
    device: i32,
    init_count: u32,
    init: *const *mut usize,
    init_types: *const i32,
    preferences: *const *const c_char,
    use_count: u32,
    used: *const usize,
    destroy_count: u32,
    destroyed: *const *mut usize,
    flags: u32,
    dependences: *const c_void,
) {
    // SAFETY: the caller's contract.
    unsafe {
        let clause = |index| Init {
            variable: init.add(index).read(),
            wants_stream: init_types.add(index).read() & TARGETSYNC != 0,
            preferences: (preferences.as_ref()).map_or(ptr::null(), |_| *preferences.add(index)),
        };
        let clauses = Clauses {
            init: (0..init_count as usize).map(clause).collect(),
            used: array(used, use_count as usize),
            destroyed: array(destroyed, destroy_count as usize),
        };
        let directive = directive(device, flags, dependences);
        construct::interop(Thread::current(), &directive, &clauses);
    }
}
