//! Stand-ins for the C library's `exec` functions, which complete the trace first.

use instr::recorder::around_exec;
use std::arch::naked_asm;
use std::ffi::{c_char, c_int};

type Text = *const c_char;
/// It ends with a null pointer.
type List = *const Text;

pub(super) fn wrapper(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        b"execv" => execv as _,
        b"execve" => execve as _,
        b"execvp" => execvp as _,
        b"execvpe" => execvpe as _,
        b"fexecve" => fexecve as _,
        b"execveat" => execveat as _,
        b"execl" => execl as _,
        b"execle" => execle as _,
        b"execlp" => execlp as _,
        _ => return None,
    })
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            // SAFETY: the arguments are the program's.
            around_exec(|| unsafe { libc::$name($($argument as _),*) })
        }
    )*};
}

pass_on! {
    execv(path: Text, words: List);
    execve(path: Text, words: List, variables: List);
    execvp(file: Text, words: List);
    execvpe(file: Text, words: List, variables: List);
    fexecve(file: c_int, words: List, variables: List);
}

/// glibc has this only from version 2.34.
unsafe extern "C" fn execveat(
    folder: c_int,
    path: Text,
    words: List,
    variables: List,
    flags: c_int,
) -> c_int {
    // SAFETY: the arguments are the program's.
    around_exec(|| unsafe {
        libc::syscall(libc::SYS_execveat, folder, path, words, variables, flags) as c_int
    })
}

unsafe extern "C" fn execve_with_one_list(path: Text, words: List) -> c_int {
    // SAFETY: `execle` takes the variables after the null pointer that ends the words.
    unsafe {
        let count = (0..).take_while(|&at| !(*words.add(at)).is_null()).count();
        execve(path, words, (*words.add(count + 1)).cast())
    }
}

/// Defines a variadic function that passes its arguments after the first to `$target` as an array.
/// It puts those that came in registers just below those that came on the stack.
macro_rules! with_list {
    ($name:ident, $target:ident) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            naked_asm!(
                "pop rax; push r9; push r8; push rcx; push rdx; push rsi",
                "mov rsi, rsp; push rax; call {}",
                "pop rcx; add rsp, 40; push rcx; ret",
                sym $target,
            );
            #[cfg(target_arch = "aarch64")]
            naked_asm!(
                "stp x30, x1, [sp, -64]!; stp x2, x3, [sp, 16]",
                "stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]",
                "add x1, sp, 8; bl {}",
                "ldr x30, [sp], 64; ret",
                sym $target,
            );
        }
    };
}

with_list!(execl, execv);
with_list!(execle, execve_with_one_list);
with_list!(execlp, execvp);
