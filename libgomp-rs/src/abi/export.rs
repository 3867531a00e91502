//! Gives a function one of libgomp's names and symbol versions.
//!
//! `#[no_mangle]` cannot carry a version, and an alias vanishes when its target is in another
//! codegen unit. So each export is a jump in assembly.

/// - `export!("name", "VERSION", f)` is the version that new programs link to.
/// - `export!(old "name", "VERSION", f)` is one that only old programs ask for.
/// - `export!(with_caller "name", "VERSION", f)` also notes where the call came from, for
///   [`crate::thread::caller`].
macro_rules! export {
    (old $name:expr, $version:expr, $function:path) => {
        trampoline!($name, "@", $version, "", $function);
    };
    (with_caller $name:expr, $version:expr, $function:path) => {
        trampoline!($name, "@@", $version, note_caller!(), $function);
    };
    (old_with_caller $name:expr, $version:expr, $function:path) => {
        trampoline!($name, "@", $version, note_caller!(), $function);
    };
    ($name:expr, $version:expr, $function:path) => {
        trampoline!($name, "@@", $version, "", $function);
    };
}

/// Gives a function a name that only this library can see.
macro_rules! internal {
    ($name:literal, $function:path) => {
        std::arch::global_asm!(
            ".pushsection .text.gomp_rs_exports, \"ax\", %progbits",
            ".p2align 4",
            concat!(".globl ", $name),
            concat!(".hidden ", $name),
            concat!($name, ":"),
            jump!(),
            ".popsection",
            function = sym $function,
        );
    };
}

macro_rules! trampoline {
    ($name:expr, $at:literal, $version:expr, $prologue:expr, $function:path $(, $($operands:tt)*)?) => {
        std::arch::global_asm!(
            ".pushsection .text.gomp_rs_exports, \"ax\", %progbits",
            ".p2align 6",
            concat!(".globl export.", $name, ".", $version),
            concat!(".type export.", $name, ".", $version, ", %function"),
            concat!("export.", $name, ".", $version, ":"),
            ".cfi_startproc",
            $prologue,
            jump!(),
            ".cfi_endproc",
            concat!(".size export.", $name, ".", $version, ", . - export.", $name, ".", $version),
            concat!(
                ".symver export.", $name, ".", $version, ", \"", $name, $at, $version, "\", remove"
            ),
            ".popsection",
            function = sym $function,
            $($($operands)*)?
        );
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {function}"
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! note_caller {
    () => {
        "mov r11, qword ptr [rip + gomp_rs_tls@GOTTPOFF]
         mov r10, qword ptr [rsp]
         mov qword ptr fs:[r11 + 8], r10"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {function}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! note_caller {
    () => {
        "mrs x16, tpidr_el0
         adrp x17, :gottprel:gomp_rs_tls
         ldr x17, [x17, :gottprel_lo12:gomp_rs_tls]
         add x16, x16, x17
         str x30, [x16, 8]"
    };
}
