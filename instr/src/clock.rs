//! The clock that stamps records: the cycle counter where it is sound, or else nanoseconds.

use crate::format::chunk::Moment;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

const UNCHOSEN: u8 = 0;
const COUNTER: u8 = 1;
const MONOTONIC: u8 = 2;
static SOURCE: AtomicU8 = AtomicU8::new(UNCHOSEN);
static RATE: AtomicU64 = AtomicU64::new(0);

/// Chooses the clock. Call it before [`now`]; further calls do nothing.
pub fn init() {
    if SOURCE.load(Relaxed) == UNCHOSEN {
        // The simulator answers system calls, but cannot see the instruction.
        let source = if !cfg!(simulated) && counter::is_sound() {
            COUNTER
        } else {
            MONOTONIC
        };
        let _ = SOURCE.compare_exchange(UNCHOSEN, source, Relaxed, Relaxed);
    }
}

/// The time in ticks, which all threads share.
#[inline]
pub fn now() -> u64 {
    if SOURCE.load(Relaxed) == COUNTER {
        counter::read()
    } else {
        nanoseconds(libc::CLOCK_MONOTONIC)
    }
}

/// The rate of [`now`], within a few percent and at least 1. The first call takes 20 µs,
/// unless [`measure_rate_during`] came before.
#[inline]
pub fn ticks_per_microsecond() -> u64 {
    if RATE.load(Relaxed) == 0 {
        measure_rate_during(|| {});
    }
    RATE.load(Relaxed)
}

/// Spends the time that measuring the rate takes on `work`.
#[cold]
pub fn measure_rate_during<T>(work: impl FnOnce() -> T) -> T {
    init();
    let (start, result) = (moment(), work());
    while nanoseconds(libc::CLOCK_MONOTONIC) < start.nanoseconds + 20_000 {
        std::hint::spin_loop();
    }
    let elapsed = since(start);
    let rate = (elapsed.ticks * 1000 / elapsed.nanoseconds.max(1)).max(1);
    let _ = RATE.compare_exchange(0, rate, Relaxed, Relaxed);
    result
}

/// The system's monotonic clock, in nanoseconds.
pub fn monotonic() -> u64 {
    nanoseconds(libc::CLOCK_MONOTONIC)
}

/// The same, as of the kernel's last tick. It costs a fraction of [`now`], and stalls nothing.
#[inline]
pub fn coarse() -> u64 {
    nanoseconds(libc::CLOCK_MONOTONIC_COARSE)
}

/// Between two such ticks: 1 to 10 ms.
pub fn coarse_step() -> u64 {
    let mut step = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `step` is valid for writing.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut step) };
    step.tv_nsec.unsigned_abs()
}

/// One moment, as [`now`] and as [`monotonic`].
pub fn with_monotonic() -> (u64, u64) {
    let moment = moment();
    (moment.ticks, moment.nanoseconds)
}

/// Reads both clocks together. The tightest of a few tries is unlikely to hold a preemption.
pub(crate) fn moment() -> Moment {
    let tries = [(); 3].map(|()| {
        let (before, nanoseconds, after) = (now(), nanoseconds(libc::CLOCK_MONOTONIC), now());
        (
            after.wrapping_sub(before),
            Moment {
                ticks: before.midpoint(after),
                nanoseconds,
            },
        )
    });
    tries[0].min(tries[1]).min(tries[2]).1
}

pub(crate) fn since(start: Moment) -> Moment {
    let end = moment();
    Moment {
        ticks: end.ticks.saturating_sub(start.ticks),
        nanoseconds: end.nanoseconds.saturating_sub(start.nanoseconds),
    }
}

#[inline(never)]
pub(crate) fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(target_arch = "x86_64")]
mod counter {
    use host_process::errno::SavedErrno;
    use std::arch::x86_64::{__cpuid, _rdtsc};

    pub fn is_sound() -> bool {
        const POWER_MANAGEMENT: u32 = 0x8000_0007;
        const INVARIANT_TSC: u32 = 1 << 8;
        const FOLDER: &str = "/sys/devices/system/clocksource/clocksource0";
        let _errno = SavedErrno::new();
        let is_invariant = __cpuid(0x8000_0000).eax >= POWER_MANAGEMENT
            && __cpuid(POWER_MANAGEMENT).edx & INVARIANT_TSC != 0;
        is_sound_by(is_invariant, |list| {
            std::fs::read_to_string(format!("{FOLDER}/{list}_clocksource")).ok()
        })
    }

    /// The processor's flag promises a steady rate, but not that all cores agree. The kernel checks
    /// that, and takes a counter that fails off its list. Hypervisors often hide the flag, but the
    /// kernel makes the counter its current clock only if it is sound.
    fn is_sound_by(is_invariant: bool, clocks: impl Fn(&str) -> Option<String>) -> bool {
        let list = clocks(if is_invariant { "available" } else { "current" });
        list.map_or(is_invariant, |it| {
            it.split_whitespace().any(|it| it == "tsc")
        })
    }

    #[test]
    fn the_kernel_has_the_last_word() {
        for (is_invariant, current, available, expected) in [
            (true, "tsc\n", "tsc hpet acpi_pm \n", true),
            (true, "kvm-clock\n", "kvm-clock tsc acpi_pm \n", true),
            (true, "hpet\n", "hpet acpi_pm \n", false),
            (true, "", "hyperv_clocksource_tsc_page acpi_pm \n", false),
            (false, "tsc\n", "tsc kvm-clock \n", true),
            (false, "kvm-clock\n", "kvm-clock tsc \n", false),
        ] {
            let clocks = |it: &str| Some(if it == "current" { current } else { available }.into());
            assert_eq!(is_sound_by(is_invariant, clocks), expected, "{available}");
        }
        assert!(is_sound_by(true, |_| None) && !is_sound_by(false, |_| None));
    }

    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _rdtsc() }
    }
}

#[cfg(target_arch = "aarch64")]
mod counter {
    /// The architecture requires it.
    pub fn is_sound() -> bool {
        true
    }

    #[inline(always)]
    pub fn read() -> u64 {
        let ticks;
        // SAFETY: Linux lets every process read the virtual counter.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
        ticks
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod counter {
    pub fn is_sound() -> bool {
        false
    }

    pub fn read() -> u64 {
        super::nanoseconds(libc::CLOCK_MONOTONIC)
    }
}
