//! `GOMP_task` and `GOMP_taskwait` on x86-64.
//!
//! A private task costs a few dozen instructions. Compiled code would spend as many again on the
//! ten arguments, most of which it does not need, and on noting the caller for a trace. These only
//! repeat the first tests of [`task`] and of the portable `GOMP_taskwait`.

use super::tasks::{UNUSUAL, task};
use crate::state::slots::{SLOT_ALIGNMENT, SLOT_BYTES, WORD};
use crate::state::stack::TaskStack;
use crate::state::task::Body;
use crate::thread::PLAIN_STACK;
use std::ffi::c_void;

/// Leaves the thread's plain stack in `rax`, and tests it.
macro_rules! find_plain_stack {
    () => {
        "mov rax, qword ptr [rip + gomp_rs_tls@GOTTPOFF]
         mov rax, qword ptr fs:[rax + {plain_stack}]
         test rax, rax"
    };
}

trampoline!(
    "GOMP_task", "@@", "GOMP_2.0",
    concat!("
        mov r10d, dword ptr [rsp + 8]       // the flags
        and r10d, {unusual}
        or r10, rdx                         // the copy function
        jnz 2f
        test r9b, r9b                       // the if clause
        jz 3f
        cmp rcx, {slot_bytes}
        ja 2f
        test cl, {word} - 1
        jnz 2f
        cmp r8, {slot_alignment}
        ja 2f
        ", find_plain_stack!(), "
        mov rdx, rax
        jnz {push}
        ", note_caller!(), "
        jmp {push_with_care}
    3:  ", find_plain_stack!(), "
        jz 2f
        mov rdx, rax
        jmp {call}
    2:  ", note_caller!()
    ),
    task,
    plain_stack = const PLAIN_STACK,
    unusual = const UNUSUAL,
    slot_bytes = const SLOT_BYTES,
    word = const WORD,
    slot_alignment = const SLOT_ALIGNMENT,
    push = sym push,
    push_with_care = sym push_with_care,
    call = sym call,
);

/// # Safety
/// As for [`crate::task::try_push`].
unsafe extern "C" fn push(body: Body, data: *mut c_void, stack: &TaskStack, size: usize) {
    // SAFETY: the caller's contract.
    unsafe {
        if !crate::task::try_push(stack, body, data, size) {
            crate::task::spawn_plain(body, data, size, SLOT_ALIGNMENT, true);
        }
    }
}

/// # Safety
/// As for [`crate::task::try_push_folded`].
unsafe extern "C" fn push_with_care(body: Body, data: *mut c_void, _: usize, size: usize) {
    // SAFETY: the caller's contract.
    unsafe {
        if !crate::task::try_push_folded(body, data, size) {
            crate::task::spawn_plain(body, data, size, SLOT_ALIGNMENT, true);
        }
    }
}

/// # Safety
/// `stack` is the thread's plain one, and `body` may be called with `data`.
unsafe extern "C" fn call(body: Body, data: *mut c_void, stack: &TaskStack) {
    // SAFETY: the caller's contract.
    crate::task::run_in_place(stack, || unsafe { body(data) });
}

trampoline!(
    "GOMP_taskwait", "@@", "GOMP_2.0",
    concat!(find_plain_stack!(), "\n mov rdi, rax \n jnz {plain} \n", note_caller!()),
    taskwait_with_care,
    plain_stack = const PLAIN_STACK,
    plain = sym plain_taskwait,
);

extern "C" fn taskwait_with_care() {
    crate::task::taskwait_with_care();
}

extern "C" fn plain_taskwait(stack: &TaskStack) {
    crate::task::plain_taskwait(stack);
}
