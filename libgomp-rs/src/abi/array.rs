//! Arrays that the program passes.

/// An array that may be null when it is empty.
///
/// # Safety
/// `start` points to `count` values that stay valid for `'a`.
pub unsafe fn array<'a, T>(start: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    // SAFETY: the caller's contract.
    unsafe { std::slice::from_raw_parts(start, count) }
}
