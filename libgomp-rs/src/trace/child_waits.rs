//! Stand-ins for the C library's `wait` functions, which tell the recorder how a child died.
//!
//! A thread may be cancelled in them, so they hold nothing that must be dropped.

use instr::recorder::note_child_killed;
use libc::{id_t, idtype_t, pid_t, rusage, siginfo_t};
use std::ffi::c_int;

pub(super) fn wrapper(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        b"wait" => wait as _,
        b"waitpid" => waitpid as _,
        b"wait3" => wait3 as _,
        b"wait4" => wait4 as _,
        b"waitid" => waitid as _,
        _ => return None,
    })
}

unsafe extern "C" fn wait(status: *mut c_int) -> pid_t {
    // SAFETY: the argument is the program's.
    unsafe { waitpid(-1, status, 0) }
}

/// Before glibc 2.31, a thread cannot be cancelled in `wait4`.
unsafe extern "C" fn waitpid(pid: pid_t, status: *mut c_int, options: c_int) -> pid_t {
    // SAFETY: the arguments are the program's.
    unsafe { noting(status, |status| libc::waitpid(pid, status, options)) }
}

unsafe extern "C" fn wait3(status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t {
    // SAFETY: the arguments are the program's.
    unsafe { wait4(-1, status, options, usage) }
}

unsafe extern "C" fn wait4(
    pid: pid_t,
    status: *mut c_int,
    options: c_int,
    usage: *mut rusage,
) -> pid_t {
    // SAFETY: the arguments are the program's.
    unsafe { noting(status, |status| libc::wait4(pid, status, options, usage)) }
}

/// # Safety
/// `status` is null or may be read, and `wait` sets what it is given if it finds a child.
unsafe fn noting(status: *mut c_int, wait: impl Fn(*mut c_int) -> pid_t + Copy) -> pid_t {
    let mut own = 0;
    let status = if status.is_null() {
        &raw mut own
    } else {
        status
    };
    let child = wait(status);
    // SAFETY: the caller's contract.
    unsafe {
        if child > 0 && libc::WIFSIGNALED(*status) {
            note_child_killed(child, libc::WTERMSIG(*status));
        }
    }
    child
}

unsafe extern "C" fn waitid(
    kind: idtype_t,
    id: id_t,
    info: *mut siginfo_t,
    options: c_int,
) -> c_int {
    // SAFETY: the arguments are the program's, and a call that succeeds has filled in `info`.
    unsafe {
        let result = libc::waitid(kind, id, info, options);
        if result == 0
            && let Some(info) = info.as_ref()
            && matches!(info.si_code, libc::CLD_KILLED | libc::CLD_DUMPED)
        {
            note_child_killed(info.si_pid(), info.si_status());
        }
        result
    }
}
