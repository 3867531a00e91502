//! The rounding, flush-to-zero and trap settings of a thread's floating-point unit.

use std::arch::asm;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FloatMode(u64);

#[cfg(target_arch = "x86_64")]
impl FloatMode {
    /// These say what has happened, and are no part of the mode.
    const SSE_EXCEPTION_FLAGS: u32 = 0x3f;

    #[inline]
    pub fn of_this_thread() -> Self {
        let (mut sse, mut x87) = (0_u32, 0_u16);
        // SAFETY: each instruction stores into its local.
        unsafe {
            asm!("stmxcsr [{}]", in(reg) &mut sse, options(nostack, preserves_flags));
            asm!("fnstcw [{}]", in(reg) &mut x87, options(nostack, preserves_flags));
        }
        Self(u64::from(sse & !Self::SSE_EXCEPTION_FLAGS) << 16 | u64::from(x87))
    }

    pub fn apply(self) {
        let (sse, x87) = ((self.0 >> 16) as u32, self.0 as u16);
        // SAFETY: both values came from a thread of this process. The runtime's own results do
        // not depend on the mode. Pending x87 exceptions would trap once unmasked.
        unsafe {
            asm!("ldmxcsr [{}]", in(reg) &sse, options(nostack, readonly));
            asm!("fnclex", "fldcw [{}]", in(reg) &x87, options(nostack, readonly));
        }
    }
}

#[cfg(target_arch = "aarch64")]
impl FloatMode {
    #[inline]
    pub fn of_this_thread() -> Self {
        let control;
        // SAFETY: reads a register that is the thread's own.
        unsafe { asm!("mrs {}, fpcr", out(reg) control, options(nostack, nomem, preserves_flags)) };
        Self(control)
    }

    pub fn apply(self) {
        // SAFETY: the value came from a thread of this process. The runtime's own results do not
        // depend on the mode.
        unsafe { asm!("msr fpcr, {}", in(reg) self.0, options(nostack, nomem, preserves_flags)) };
    }
}
