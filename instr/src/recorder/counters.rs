//! The calling thread's hardware counters.
//!
//! A counter lives as long as its page is mapped, so it needs no descriptor. Where the processor
//! lets a thread read its counters itself, none is kept, and otherwise one for all three.

use super::descriptor::Turn;
use super::multiplexing::{Estimate, Reading};
use crate::clock;
use crate::event::Sampling;
use perf_event_open_sys::bindings::{self as perf, perf_event_attr, perf_event_mmap_page};
use perf_event_open_sys::{ioctls, perf_event_open};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::ptr::null_mut;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

const EVENTS: [perf::perf_hw_id; 3] = [
    perf::PERF_COUNT_HW_CPU_CYCLES,
    perf::PERF_COUNT_HW_INSTRUCTIONS,
    perf::PERF_COUNT_HW_CACHE_MISSES,
];

const READ_FORMAT: u32 = perf::PERF_FORMAT_GROUP
    | perf::PERF_FORMAT_TOTAL_TIME_ENABLED
    | perf::PERF_FORMAT_TOTAL_TIME_RUNNING;

/// Cycles, instructions and cache misses in user code, counted as one group.
pub struct Counters {
    pages: [Page; 3],
    leader: Option<Leader>,
    estimate: Estimate,
}

impl Counters {
    /// The error says why there are none.
    pub fn open(sampling: Sampling) -> Result<Self, String> {
        // Valgrind does not know the instruction that reads one.
        let may_read_itself = cfg!(target_arch = "x86_64") && sampling != Sampling::Valgrind;
        let group = Self::open_group(perf::PERF_TYPE_HARDWARE, EVENTS, may_read_itself);
        group.map_err(|error| match error.raw_os_error() {
            Some(libc::EACCES | libc::EPERM) => {
                "perf_event_open is not allowed (see kernel.perf_event_paranoid)".into()
            }
            Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP) => {
                "the machine offers no hardware counters".into()
            }
            Some(libc::EMFILE) => "too few file descriptors are left (see ulimit -n)".into(),
            _ => format!("perf_event_open failed: {error}"),
        })
    }

    fn open_group(kind: u32, events: [u32; 3], may_read_itself: bool) -> io::Result<Self> {
        let turn = Turn::take();
        let leader = open_event(kind, events[0], -1)?;
        let member = |at: usize| Page::map(&open_event(kind, events[at], leader.as_raw_fd())?);
        let pages = [Page::map(&leader)?, member(1)?, member(2)?];
        let leader = match may_read_itself && pages.iter().all(|it| it.read().is_some()) {
            true => None,
            false => Some(Leader::new(turn.set_aside(leader)?)),
        };
        Ok(Self {
            pages,
            leader,
            estimate: Estimate::new(clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID)),
        })
    }

    /// The totals so far, at a time on the thread's CPU clock.
    pub fn read(&self, cpu_nanoseconds: u64) -> Option<[u64; 3]> {
        let [first, second, third] = &self.pages;
        let reading = match &self.leader {
            Some(leader) => leader.read()?,
            None => {
                let [count, enabled, running] = first.read()?;
                Reading {
                    counts: [count, second.read()?[0], third.read()?[0]],
                    enabled,
                    running,
                }
            }
        };
        Some(self.estimate.update(&reading, cpu_nanoseconds))
    }
}

fn open_event(kind: u32, event: u32, group: RawFd) -> io::Result<OwnedFd> {
    let mut attributes = perf_event_attr {
        type_: kind,
        // Every kernel knows the first version, which has all the fields that are set here.
        size: perf::PERF_ATTR_SIZE_VER0,
        config: event.into(),
        read_format: READ_FORMAT.into(),
        ..perf_event_attr::default()
    };
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);
    let (this_thread, any_cpu, flags) = (0, -1, perf::PERF_FLAG_FD_CLOEXEC.into());
    // SAFETY: `attributes` outlives the call, and the new descriptor has no other owner.
    unsafe {
        match perf_event_open(&mut attributes, this_thread, any_cpu, group, flags) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}

/// What the kernel says of one counter. No child process has the mapping.
struct Page {
    start: *const perf_event_mmap_page,
    pid: u32,
}

// SAFETY: only a thread's own lane has counters, and that stays on its thread.
unsafe impl Send for Page {}

impl Page {
    fn map(event: &OwnedFd) -> io::Result<Self> {
        let (size, pid) = (size_of::<perf_event_mmap_page>(), std::process::id());
        // SAFETY: a new mapping touches no other.
        match unsafe {
            libc::mmap(
                null_mut(),
                size,
                libc::PROT_READ,
                libc::MAP_SHARED,
                event.as_raw_fd(),
                0,
            )
        } {
            libc::MAP_FAILED => Err(io::Error::other("no page can be locked (see ulimit -l)")),
            start => Ok(Self {
                start: start.cast(),
                pid,
            }),
        }
    }

    /// The count and the two times of a [`Reading`], as `linux/perf_event.h` describes. `None` if the
    /// thread may not read the counter itself.
    fn read(&self) -> Option<[u64; 3]> {
        /// The bit `cap_user_rdpmc`.
        const IS_READABLE: u64 = 1 << 2;
        let page = (self.pid == std::process::id()).then_some(self.start)?;
        // SAFETY: the page is mapped in this process. The kernel changes it only while it has
        // interrupted this thread, and then changes `lock` too.
        unsafe {
            loop {
                let version = (&raw const (*page).lock).read_volatile();
                compiler_fence(SeqCst);
                if (&raw const (*page).__bindgen_anon_1.capabilities).read_volatile() & IS_READABLE
                    == 0
                {
                    return None;
                }
                let index = (&raw const (*page).index).read_volatile();
                let offset = (&raw const (*page).offset).read_volatile();
                let time_enabled = (&raw const (*page).time_enabled).read_volatile();
                let time_running = (&raw const (*page).time_running).read_volatile();
                let unused_bits =
                    u64::BITS - u32::from((&raw const (*page).pmc_width).read_volatile());
                // With the index 0 it is not on the processor just now.
                let running = index.checked_sub(1).map_or(0, |it| read_register(it));
                let running = running
                    .cast_signed()
                    .wrapping_shl(unused_bits)
                    .wrapping_shr(unused_bits);
                compiler_fence(SeqCst);
                if (&raw const (*page).lock).read_volatile() == version {
                    let count = offset.wrapping_add(running).cast_unsigned();
                    return Some([count, time_enabled, time_running]);
                }
            }
        }
    }
}

/// # Safety
/// A mapped page of this thread's has given the `number`, and allows this.
#[cfg(target_arch = "x86_64")]
unsafe fn read_register(number: u32) -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: the caller's contract.
    unsafe {
        std::arch::asm!("rdpmc", in("ecx") number, out("eax") low, out("edx") high, options(nostack))
    };
    u64::from(high) << 32 | u64::from(low)
}

/// # Safety
/// None is needed. Elsewhere a group is read through its leader.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn read_register(_: u32) -> u64 {
    0
}

impl Drop for Page {
    fn drop(&mut self) {
        if self.pid == std::process::id() {
            // SAFETY: the mapping is ours, and is not used again.
            unsafe {
                libc::munmap(
                    self.start.cast_mut().cast(),
                    size_of::<perf_event_mmap_page>(),
                )
            };
        }
    }
}

/// The program may close the descriptor and reuse its number, so each use checks the event's id.
struct Leader {
    descriptor: RawFd,
    id: Option<u64>,
}

impl Leader {
    fn new(descriptor: OwnedFd) -> Self {
        let descriptor = descriptor.into_raw_fd();
        let id = event_id(descriptor);
        Self { descriptor, id }
    }

    fn is_ours(&self) -> bool {
        self.id.is_some() && event_id(self.descriptor) == self.id
    }

    fn read(&self) -> Option<Reading> {
        let descriptor = self.is_ours().then_some(self.descriptor)?;
        let mut values = [0_u64; 6];
        // SAFETY: the size is that of `values`. Unlike `read`, this is no cancellation point.
        unsafe {
            libc::syscall(
                libc::SYS_read,
                descriptor,
                values.as_mut_ptr(),
                size_of_val(&values),
            )
        };
        let [members, enabled, running, counts @ ..] = values;
        (members == EVENTS.len() as u64).then_some(Reading {
            counts,
            enabled,
            running,
        })
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the descriptor is ours, and is not used again.
            unsafe { libc::close(self.descriptor) };
        }
    }
}

fn event_id(descriptor: RawFd) -> Option<u64> {
    let mut id = 0_u64;
    // SAFETY: the request writes one `u64`; other kinds of file refuse it.
    (unsafe { ioctls::ID(descriptor, &mut id) } == 0).then_some(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kernel's own counters stand in for the processor's, which a virtual machine lacks.
    #[test]
    fn a_group_goes_on_counting_without_its_members_descriptors() {
        let events = [perf::PERF_COUNT_SW_PAGE_FAULTS; 3];
        let counters = match Counters::open_group(perf::PERF_TYPE_SOFTWARE, events, true) {
            Ok(counters) => counters,
            Err(error) => {
                return assert!(
                    open_event(perf::PERF_TYPE_SOFTWARE, events[0], -1).is_err(),
                    "{error}"
                );
            }
        };
        let read = || counters.read(clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID));
        let before = read().unwrap();
        std::hint::black_box(vec![1_u8; 64 << 20]);
        let after = read().unwrap();
        assert!(
            (0..3).all(|at| after[at] > before[at]),
            "{before:?} {after:?}"
        );
    }
}
