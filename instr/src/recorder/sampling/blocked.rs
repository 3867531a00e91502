//! Notes the line at which Python's main thread is off the CPU, where it takes no samples.
//!
//! A signal would interrupt its sleep or read. So the flusher looks at its frames from outside.

use super::collector::Collector;
use crate::event::Sampling;
use crate::{clock, python};
use host_process::{lock, seccomp};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(20);
/// A worker may idle for hours, and there may be thousands.
const LONGEST_PERIOD: Duration = Duration::from_millis(100);

pub struct BlockedWatch {
    walker: python::Walker,
    copies: python::Copies,
    /// At the last look: the time, and the thread's CPU time.
    looked: (Instant, u64),
    /// When the thread was last seen to have run.
    ran: Instant,
    /// Its stack, if that is known and it has not run since.
    node: Option<u32>,
}

impl BlockedWatch {
    pub fn new(sampling: Sampling) -> Option<Self> {
        let is_wanted = matches!(sampling, Sampling::On | Sampling::OldKernel);
        let walker = is_wanted.then(python::Walker::new)??;
        let may_copy = !seccomp::has_unknown_filter() && !seccomp::has_new_filter();
        may_copy.then(|| Self {
            walker,
            copies: python::Copies::default(),
            looked: (Instant::now(), main_cpu_nanoseconds()),
            ran: Instant::now(),
            node: None,
        })
    }

    pub fn due(&self) -> Instant {
        self.looked.0 + ((self.looked.0 - self.ran) / 8).clamp(PERIOD, LONGEST_PERIOD)
    }

    pub fn look(&mut self, collector: &Mutex<Collector>) {
        let (now, ticks) = ((Instant::now(), main_cpu_nanoseconds()), clock::now());
        let before = std::mem::replace(&mut self.looked, now);
        let (elapsed, on_cpu) = (
            (now.0 - before.0).as_nanos() as u64,
            now.1.saturating_sub(before.1),
        );
        if on_cpu > 0 {
            (self.ran, self.node) = (now.0, None);
        }
        // Otherwise it is more likely to be found at a line that runs.
        if on_cpu > elapsed / 2 {
            return;
        }
        let node = *self.node.get_or_insert_with(|| {
            self.walker
                .walk_main_thread(&mut self.copies, |address, position| {
                    lock(collector).add_line(address, position);
                    true
                });
            lock(collector).number(self.walker.addresses().iter().rev().copied())
        });
        lock(collector).add_blocked(node, ticks, elapsed - on_cpu);
    }
}

fn main_cpu_nanoseconds() -> u64 {
    // How Linux numbers a thread's clock. The main thread's id is the process's.
    const THREADS_SCHEDULED_TIME: libc::clockid_t = 6;
    clock::nanoseconds(!std::process::id().cast_signed() << 3 | THREADS_SCHEDULED_TIME)
}
