//! The routines for devices and their memory.

mod interop;
mod memory;
mod numbers;

use std::ffi::{CStr, c_char};
use std::ptr;

use crate::thread::Thread;

fn default_device() -> i32 {
    Thread::current().icvs().default_device
}

fn c_text(text: Option<&'static CStr>) -> *const c_char {
    text.map_or(ptr::null(), CStr::as_ptr)
}

/// Gives the result of a Fortran function of type `character(:), pointer`.
fn fortran_text(result: &mut *const c_char, length: &mut usize, text: Option<&'static CStr>) {
    *result = c_text(text);
    *length = text.map_or(0, CStr::count_bytes);
}
