//! Interrupts one thread after every few milliseconds of its CPU time.

use super::signal::{self, SIGNAL};
use super::signal_stack::{self, SignalStack};
use crate::clock;
use crate::unwind::Registers;
use host_process::errno::SavedErrno;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// A sample then costs under 1%. The kernel rounds it up to its tick.
const PERIOD_NANOSECONDS: u64 = 4_000_000;
const STOPPED: c_int = -1;
/// After a slow walk, the program runs this many times as long before the next.
const PAUSE_PER_WALK: u64 = 30;
/// What a handler of the program's is taken to need, beside the kernel's frame.
const PROGRAMS_HANDLER_BYTES: usize = 4 << 10;
/// With this much of the alternate stack left, a sample is taken right there.
const AMPLE_BYTES: usize = 48 << 10;

/// Takes a sample that stands for `nanoseconds`, or leaves them to the next by returning false.
pub type Take = unsafe fn(owner: *const (), at: Registers, nanoseconds: u64) -> bool;

thread_local! {
    /// The timer that was last started on this thread, until it has ended.
    static RUNNING: Cell<*const Timer> = const { Cell::new(std::ptr::null()) };
}

/// The signal carries its address, so it must not move while it runs.
pub struct Timer {
    /// The kernel's. glibc's own calls would allocate.
    id: AtomicI32,
    sampled_until: AtomicU64,
    stack: SignalStack,
    owner: *const (),
    take: Take,
}

// SAFETY: other threads only call `stop`.
unsafe impl Sync for Timer {}
// SAFETY: as above.
unsafe impl Send for Timer {}

impl Timer {
    /// # Safety
    /// While the timer runs, a signal handler on its thread may call `take` with `owner`.
    pub unsafe fn new(owner: *const (), take: Take) -> Option<Box<Self>> {
        Some(Box::new(Self {
            id: AtomicI32::new(STOPPED),
            sampled_until: AtomicU64::new(0),
            stack: SignalStack::new()?,
            owner,
            take,
        }))
    }

    /// Starts it for the calling thread. A child inherits no timer, so it may start one again.
    pub fn start(&self) {
        let (clock, mut id) = (libc::CLOCK_THREAD_CPUTIME_ID, STOPPED);
        if !can_take_samples(&signal_stack::present()) {
            return self.id.store(STOPPED, Relaxed);
        }
        self.stack.offer();
        RUNNING.set(self);
        self.sampled_until.store(clock::nanoseconds(clock), Relaxed);
        // SAFETY: the records outlive the calls. `drop` stops the timer, whose value is `self`.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_value.sival_ptr = std::ptr::from_ref(self).cast_mut().cast();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            event.sigev_notify_thread_id = crate::recorder::process::thread_id() as c_int;
            libc::syscall(libc::SYS_timer_create, clock, &event, &mut id);
        }
        self.id.store(id, Relaxed);
        self.expire_in(PERIOD_NANOSECONDS);
    }

    /// And in each period after that.
    fn expire_in(&self, nanoseconds: u64) {
        let [it_interval, it_value] = [PERIOD_NANOSECONDS, nanoseconds].map(|it| libc::timespec {
            tv_sec: (it / 1_000_000_000) as i64,
            tv_nsec: (it % 1_000_000_000) as i64,
        });
        let times = libc::itimerspec {
            it_interval,
            it_value,
        };
        let id = self.id.load(Relaxed);
        // SAFETY: the record outlives the call, which fails for a timer that has been stopped.
        unsafe { libc::syscall(libc::SYS_timer_settime, id, 0, &times, 0_usize) };
    }

    pub fn stop(&self) {
        let id = self.id.swap(STOPPED, Relaxed);
        if id != STOPPED {
            // SAFETY: the timer is ours.
            unsafe { libc::syscall(libc::SYS_timer_delete, id) };
        }
    }

    /// On its own thread. A signal that is blocked may be pending, and then needs the timer.
    pub fn end(self: Box<Self>) {
        self.stop();
        RUNNING.set(std::ptr::null());
        if signal::is_blocked() {
            Box::leak(self);
        }
    }
}

/// # Safety
/// The handler calls it, with the value of a timer's signal.
pub unsafe fn expire(timer: *mut c_void, context: &libc::ucontext_t) {
    // SAFETY: a timer lives until no signal of it can come.
    let timer = unsafe { &*timer.cast::<Timer>() };
    let stack = &context.uc_stack;
    let room = std::ptr::from_ref(context)
        .addr()
        .wrapping_sub(stack.ss_sp.addr());
    let sample = || {
        let _errno = SavedErrno::new();
        if !has_room_for_two(stack, room) || program_samples_itself() {
            timer.stop();
        }
        let now = || clock::nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID);
        let start = now();
        let nanoseconds = start.saturating_sub(timer.sampled_until.load(Relaxed));
        // SAFETY: the contract of `Timer::new`.
        if unsafe { (timer.take)(timer.owner, Registers::of(context), nanoseconds) } {
            let end = now();
            timer.sampled_until.store(end, Relaxed);
            let pause = PAUSE_PER_WALK * end.saturating_sub(start);
            if pause > PERIOD_NANOSECONDS {
                timer.expire_in(pause);
            }
        }
    };
    match timer.id.load(Relaxed) {
        STOPPED => {}
        _ if (AMPLE_BYTES..stack.ss_size).contains(&room) => sample(),
        _ => {
            // The handler's return puts the mask back.
            signal::block(u64::MAX);
            // SAFETY: all signals are blocked, and only this thread uses the stack.
            unsafe { timer.stack.run(sample) }
        }
    }
}

/// A sample may interrupt a handler of the program's, on an alternate stack that was made for one.
fn has_room_for_two(stack: &libc::stack_t, room: usize) -> bool {
    room >= stack.ss_size || room >= stack.ss_size - room + PROGRAMS_HANDLER_BYTES
}

/// The calling thread is about to make `stack` its alternate one.
pub fn notice_alternate_stack(stack: &libc::stack_t) {
    if !can_take_samples(stack) {
        // SAFETY: the invariant of `RUNNING`.
        unsafe { RUNNING.get().as_ref() }.inspect(|timer| timer.stop());
    }
}

/// One that is meant only for a crash may be too small for any signal, or serve several threads.
fn can_take_samples(stack: &libc::stack_t) -> bool {
    const AT_MINSIGSTKSZ: std::ffi::c_ulong = 51;
    static LATEST_STACK: AtomicUsize = AtomicUsize::new(0);
    static LATEST_THREAD: AtomicUsize = AtomicUsize::new(0);
    if stack.ss_flags & libc::SS_DISABLE != 0 {
        return true;
    }
    // SAFETY: the calls only read what the process and the thread were given.
    let (frame, thread) = unsafe { (libc::getauxval(AT_MINSIGSTKSZ), libc::pthread_self()) };
    let (start, thread) = (stack.ss_sp.addr(), thread as usize);
    let is_shared =
        LATEST_STACK.swap(start, Relaxed) == start && LATEST_THREAD.load(Relaxed) != thread;
    if !is_shared {
        LATEST_THREAD.store(thread, Relaxed);
    }
    !is_shared && stack.ss_size >= PROGRAMS_HANDLER_BYTES.max(frame as usize)
}

/// As under gprof. Its signal would come at the same tick as ours, and find only our handler.
fn program_samples_itself() -> bool {
    [libc::ITIMER_PROF, libc::ITIMER_VIRTUAL]
        .into_iter()
        .any(|kind| {
            let mut times = [[0_i64; 2]; 2];
            // SAFETY: that is the layout of `struct itimerval`, which the call writes.
            unsafe { libc::syscall(libc::SYS_getitimer, kind, &mut times) };
            times[0] != [0; 2]
        })
}
