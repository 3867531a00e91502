//! Strings as C and Fortran pass them. Fortran's have no terminator: their lengths follow all the
//! other arguments.

use std::ffi::{CStr, c_char};
use std::slice;

/// # Safety
/// `text` is null, which reads as empty, or is terminated and lives through `'a`.
pub unsafe fn from_c<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return &[];
    }
    // SAFETY: the caller's contract.
    unsafe { CStr::from_ptr(text) }.to_bytes()
}

/// # Safety
/// `length` is 0, or `text` has that many bytes that live through `'a`.
pub unsafe fn from_fortran<'a>(text: *const c_char, length: usize) -> &'a [u8] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller's contract.
    unsafe { slice::from_raw_parts(text.cast(), length) }
}

/// Stores as much of `text` as fits before a terminator, and gives its whole length.
///
/// # Safety
/// `buffer` is null or has room for `size` bytes.
pub unsafe fn to_c(text: &[u8], buffer: *mut c_char, size: usize) -> usize {
    if size > 0 && !buffer.is_null() {
        let kept = text.len().min(size - 1);
        // SAFETY: the caller's contract, since `kept < size`.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), kept);
            buffer.add(kept).write(0);
        }
    }
    text.len()
}

/// Stores as much of `text` as fits, padded with blanks, and gives its whole length.
///
/// # Safety
/// `buffer` has room for `size` bytes.
pub unsafe fn to_fortran(text: &[u8], buffer: *mut c_char, size: usize) -> i32 {
    if size > 0 {
        let kept = text.len().min(size);
        // SAFETY: the caller's contract, since `kept <= size`.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), kept);
            buffer.add(kept).write_bytes(b' ', size - kept);
        }
    }
    text.len().try_into().unwrap_or(i32::MAX)
}
