//! Target constructs, offload images, and the routines for devices and their memory.

mod constructs;
mod images;
mod interop;
mod maps;
mod memory;
mod numbers;

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use crate::thread::Thread;

fn default_device() -> i32 {
    Thread::current().controls().default_device
}

/// An array that may be null when it is empty.
///
/// # Safety
/// `start` points to `count` values that stay valid for `'a`.
unsafe fn array<'a, T>(start: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    // SAFETY: the caller's contract.
    unsafe { slice::from_raw_parts(start, count) }
}

fn c_text(text: Option<&'static CStr>) -> *const c_char {
    text.map_or(ptr::null(), CStr::as_ptr)
}

/// Gives the result of a Fortran function of type `character(:), pointer`.
fn fortran_text(result: &mut *const c_char, length: &mut usize, text: Option<&'static CStr>) {
    *result = c_text(text);
    *length = text.map_or(0, CStr::count_bytes);
}
