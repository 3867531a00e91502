//! What the kernel has counted for the calling thread, and for the process.

use super::Options;
use super::proc_file::ProcFile;
use crate::event::Sampling;
use crate::{Resources, clock};
use host_process::affinity::CpuMask;
use std::cell::Cell;

/// No line of `/proc/stat` about a CPU is longer.
const LINE_BYTES: usize = 160;

fn usage(who: libc::c_int) -> libc::rusage {
    // SAFETY: zeroes are a valid value, which the call overwrites.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    }
}

fn configured(name: libc::c_int) -> u64 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(name) }.max(1) as u64
}

pub struct ThreadUsage {
    /// Its second number is the nanoseconds that the thread has waited for a CPU.
    statistics: Option<ProcFile>,
    runnable: Cell<u64>,
    /// When that was last read: the switches that it made itself, and those that were forced on it.
    switches: Cell<[i64; 2]>,
    /// For want of `statistics`, the monotonic clock less its CPU clock at the last reading.
    off_cpu: Cell<u64>,
}

impl ThreadUsage {
    pub fn open() -> Self {
        Self {
            statistics: ProcFile::open("/proc/thread-self/schedstat"),
            runnable: Cell::new(0),
            switches: Cell::new([-1; 2]),
            off_cpu: Cell::new(0),
        }
    }

    fn read_runnable(&self) -> Option<u64> {
        let room = &mut [0; 64];
        self.statistics
            .as_ref()?
            .read(room)?
            .split(' ')
            .nth(1)?
            .parse()
            .ok()
    }

    /// The last three fields of [`Kind::Usage`](crate::event::Kind::Usage).
    pub fn read(&self) -> [u64; 3] {
        let usage = usage(libc::RUSAGE_THREAD);
        let switches = [usage.ru_nvcsw, usage.ru_nivcsw];
        let earlier = self.switches.replace(switches);
        if self.statistics.is_none() {
            // A thread that has not blocked was ready to run for all its time off the CPU.
            let off_cpu = clock::monotonic()
                .saturating_sub(clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID));
            let gain = off_cpu.saturating_sub(self.off_cpu.replace(off_cpu));
            if earlier[0] == switches[0] && earlier[1] != switches[1] {
                self.runnable.update(|known| known + gain);
            }
        } else if earlier != switches {
            self.runnable
                .update(|known| self.read_runnable().unwrap_or(known));
        }
        [
            usage.ru_stime.tv_sec as u64 * 1_000_000 + usage.ru_stime.tv_usec as u64,
            (usage.ru_minflt + usage.ru_majflt) as u64,
            self.runnable.get() / 1000,
        ]
    }
}

pub struct ProcessUsage {
    /// Those that never change.
    fixed: Resources,
    cpu_times: Option<ProcFile>,
    status: Option<ProcFile>,
    /// Of [`ProcessUsage::clocks`], when the trace began.
    start: [u64; 3],
}

impl ProcessUsage {
    pub fn new(sampling: Sampling, options: &Options) -> Self {
        let mut usage = Self {
            fixed: Resources {
                sampling: Some(sampling),
                usable_cpus: options.usable_cpus,
                default_threads: options.default_threads,
                ..Resources::default()
            },
            cpu_times: ProcFile::open("/proc/stat"),
            status: ProcFile::open("/proc/self/status"),
            start: [0; 3],
        };
        usage.start = usage.clocks();
        usage
    }

    /// The time, the process's CPU time, and all programs' on its CPUs.
    fn clocks(&self) -> [u64; 3] {
        let mask = CpuMask::at_load().map_or_else(Vec::new, CpuMask::to_bytes);
        let last_byte = mask.iter().rposition(|&byte| byte != 0).unwrap_or(0);
        let mut room = vec![0; (8 * last_byte + 9) * LINE_BYTES];
        let text = self
            .cpu_times
            .as_ref()
            .and_then(|file| file.read(&mut room));
        let busy =
            busy_ticks(text.unwrap_or(""), &mask) * (1_000_000_000 / configured(libc::_SC_CLK_TCK));
        let [now, cpu] =
            [libc::CLOCK_MONOTONIC, libc::CLOCK_PROCESS_CPUTIME_ID].map(clock::nanoseconds);
        [now, cpu, busy]
    }

    pub fn read(&self) -> Resources {
        let now = self.clocks();
        let since_start = |at: usize| now[at].saturating_sub(self.start[at]);
        Resources {
            elapsed_nanoseconds: since_start(0),
            cpu_nanoseconds: since_start(1),
            busy_nanoseconds: since_start(2),
            peak_pages: self.peak_kib().unwrap_or(0) * 1024 / configured(libc::_SC_PAGESIZE),
            ..self.fixed
        }
    }

    /// `getrusage` would give that of the process before its `exec`, if that was larger.
    fn peak_kib(&self) -> Option<u64> {
        let mut room = vec![0; 4096];
        let (_, rest) = self
            .status
            .as_ref()?
            .read(&mut room)?
            .split_once("VmHWM:")?;
        rest.split_whitespace().next()?.parse().ok()
    }
}

/// The user, nice and system times in `/proc/stat` of the CPUs in `mask`.
fn busy_ticks(text: &str, mask: &[u8]) -> u64 {
    let of_line = |line: &str| {
        let mut words = line.strip_prefix("cpu")?.split(' ');
        let cpu: usize = words.next()?.parse().ok()?;
        let times = words.take(3).map(|word| word.parse::<u64>().ok());
        (mask.get(cpu / 8)? >> (cpu % 8) & 1 != 0).then(|| times.sum::<Option<u64>>())?
    };
    text.lines().filter_map(of_line).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_allowed_cpus_time_in_programs_counts() {
        let text = "cpu  111 222 333 9 9\ncpu0 1 2 3 900 9\ncpu1 10 20 30 900 9\ncpu9 100 200 300 900 9\nintr 5";
        assert_eq!(super::busy_ticks(text, &[0b01, 0b10]), 606);
    }
}
