//! `GOMP_task` and `GOMP_taskwait` on x86-64, for a task that runs in place inside another.
//!
//! That case is a dozen instructions. Compiled code spends as many again on saving registers for
//! the ten arguments that it does not need. These only repeat the first test of
//! [`task::try_in_place`] and [`task::taskwait`], and leave all other cases to those.

use super::tasks::{UNUSUAL, task, taskwait};
use crate::state::cutoff::Cutoff;
use crate::state::task::Ready;
use crate::sync::queue::Queue;
use crate::task::end_late_frame;
use crate::thread::Thread;
use std::mem::offset_of;

/// Leaves the thread's record in `rax`, or jumps to `2f` unless its task is frameless and unrecorded.
macro_rules! find_frameless_thread {
    () => {
        "mov rax, qword ptr [rip + gomp_rs_tls@GOTTPOFF]
         mov rax, qword ptr fs:[rax]
         test rax, rax
         jz 2f
         cmp byte ptr [rax + {is_frameless}], 0
         je 2f
         cmp qword ptr [rax + {recording}], 0
         jne 2f"
    };
}

trampoline!(
    "GOMP_task", "@@", "GOMP_2.0",
    concat!(
        find_frameless_thread!(), "
        mov r10d, dword ptr [rsp + 8]       // the flags
        and r10d, {unusual}
        or r10, rdx                         // the copy function
        jnz 2f
        mov r10, qword ptr [rax + {queue}]
        test r10, r10
        jz 2f
        test r9b, r9b                       // the if clause
        jz 3f
        mov r10d, dword ptr [r10 + {len}]
        cmp r10d, dword ptr [rax + {enough}]
        jb 2f
        cmp rsp, qword ptr [rax + {stack_floor}]
        jbe 2f
        mov r10d, dword ptr [rax + {credit}]
        sub r10d, 1
        jb 2f
        mov dword ptr [rax + {credit}], r10d
    3:  push rax
        .cfi_adjust_cfa_offset 8
        mov rax, rdi
        mov rdi, rsi
        call rax
        pop rdi
        .cfi_adjust_cfa_offset -8
        cmp byte ptr [rdi + {is_frameless}], 0
        je {end_late_frame}
        ret
    2:  ", note_caller!()
    ),
    task,
    is_frameless = const offset_of!(Thread, is_frameless),
    recording = const Thread::RECORDING_OFFSET,
    unusual = const UNUSUAL,
    queue = const offset_of!(Thread, cutoff) + Cutoff::QUEUE_OFFSET,
    len = const Queue::<Ready>::LEN_OFFSET,
    enough = const offset_of!(Thread, cutoff) + Cutoff::ENOUGH_OFFSET,
    stack_floor = const offset_of!(Thread, cutoff.stack_floor),
    credit = const offset_of!(Thread, cutoff) + Cutoff::CREDIT_OFFSET,
    end_late_frame = sym end_late_frame,
);

trampoline!(
    "GOMP_taskwait", "@@", "GOMP_2.0",
    concat!(find_frameless_thread!(), "\n ret \n 2: ", note_caller!()),
    taskwait,
    is_frameless = const offset_of!(Thread, is_frameless),
    recording = const Thread::RECORDING_OFFSET,
);
