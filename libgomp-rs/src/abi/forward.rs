//! Passes a call on with all of its arguments, whatever they are.

/// Defines `$name`, which is entered with a record's address in a scratch register: `r11` or `x9`. It
/// calls `$resolve` for that record, keeping every argument register, and jumps to the result.
macro_rules! define_forward {
    ($visibility:vis $name:ident, $resolve:path) => {
        #[cfg(target_arch = "x86_64")]
        #[unsafe(naked)]
        $visibility extern "C" fn $name() {
            std::arch::naked_asm!(
                ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax", "push \\register", ".endr",
                "sub rsp, 128",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movups [rsp + 16 * \\n], xmm\\n", ".endr",
                "mov rdi, r11",
                "call {resolve}",
                "mov r11, rax",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "movups xmm\\n, [rsp + 16 * \\n]", ".endr",
                "add rsp, 128",
                ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi", "pop \\register", ".endr",
                "jmp r11",
                resolve = sym $resolve,
            )
        }

        #[cfg(target_arch = "aarch64")]
        #[unsafe(naked)]
        $visibility extern "C" fn $name() {
            std::arch::naked_asm!(
                "sub sp, sp, 208",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "str q\\n, [sp, 16 * \\n]", "str x\\n, [sp, 128 + 8 * \\n]", ".endr",
                "stp x8, x30, [sp, 192]",
                "mov x0, x9",
                "bl {resolve}",
                "mov x16, x0",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "ldr q\\n, [sp, 16 * \\n]", "ldr x\\n, [sp, 128 + 8 * \\n]", ".endr",
                "ldp x8, x30, [sp, 192]",
                "add sp, sp, 208",
                "br x16",
                resolve = sym $resolve,
            )
        }
    };
}
