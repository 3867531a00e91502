//! `#pragma omp error at(execution)`. The lines are the program's own output, so they read as
//! they do under libgomp.

use std::ffi::c_char;

use host_process::diagnostic;

use super::text;

/// The length that stands for a terminated string.
const TERMINATED: usize = usize::MAX;

export!("GOMP_warning", "GOMP_5.1", warning);
unsafe extern "C" fn warning(message: *const c_char, length: usize) {
    // SAFETY: GCC passes what `report` asks for.
    unsafe { report("", message, length) };
}

export!("GOMP_error", "GOMP_5.1", error);
unsafe extern "C" fn error(message: *const c_char, length: usize) -> ! {
    // SAFETY: GCC passes what `report` asks for.
    unsafe { report("fatal error: ", message, length) };
    diagnostic::exit_with_failure()
}

/// # Safety
/// `message` is null, or a string of `length`, which may be [`TERMINATED`].
unsafe fn report(severity: &str, message: *const c_char, length: usize) {
    let mut line = format!("\nlibgomp: {severity}error directive encountered").into_bytes();
    if !message.is_null() {
        line.extend(b": ");
        // SAFETY: the caller's contract.
        line.extend(unsafe {
            match length {
                TERMINATED => text::from_c(message),
                _ => text::from_fortran(message, length),
            }
        });
    }
    line.push(b'\n');
    diagnostic::print(&line);
}
