//! What the runtime keeps for each thread that has called it. Only that thread touches it.

mod lifecycle;
mod local;
mod process;

pub use lifecycle::{adopt_worker, lease_parker, release_parker};
pub use local::{caller, set_caller};

use crate::settings::{self, Controls};
use crate::state::blocks::Blocks;
use crate::state::context::Context;
use crate::state::crew::{Crew, Pool};
use crate::state::cutoff::Cutoff;
use crate::state::frame::Frame;
use crate::state::implicit::ImplicitTask;
use crate::state::task::LockAbove;
use crate::state::team::Team;
use crate::sync::parker::Parker;
use crate::sync::spin::Patience;
use crate::trace::{self, Tracer};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

#[repr(C, align(64))]
pub struct Thread {
    /// The current task runs in place above `frame`, and has none of its own yet.
    pub is_frameless: Cell<bool>,
    /// Set while the thread's events are recorded.
    recording: Cell<Option<&'static Tracer>>,
    pub cutoff: Cutoff,
    frame: Cell<*const Frame>,
    context: Cell<*const Context>,
    /// OpenMP locks and critical sections taken since the region began.
    locks_held: Cell<u32>,
    /// The region's innermost task that came from a queue has a [`LockAbove`].
    pub is_below_lock: Cell<bool>,
    pub blocks: Blocks,
    pub parker: &'static Parker,
    pub patience: Patience,
    /// How much of the stack tasks that run in place may use.
    pub stack_allowance: Cell<usize>,
    /// The taskloop that it last ran pieces of, and how many it now runs without splitting.
    pub taskloop_grain: Cell<((usize, u64), u64)>,
    /// The crews that are at rest, that of the outermost region last.
    pub crews: RefCell<Vec<Crew>>,
    /// Teams of one that are at rest.
    solo_teams: RefCell<Vec<Arc<Team>>>,
    pub pool: RefCell<Arc<Pool>>,
    bound_place: Cell<Option<u32>>,
    tracer: Cell<Option<&'static Tracer>>,
    initial: Box<lifecycle::InitialTask>,
    is_worker: bool,
}

/// What a thread was doing before it entered an implicit task.
pub struct Suspended {
    context: *const Context,
    frame: *const Frame,
    is_frameless: bool,
    locks_held: u32,
    is_below_lock: bool,
}

impl Thread {
    #[cfg(target_arch = "x86_64")]
    pub const RECORDING_OFFSET: usize = std::mem::offset_of!(Self, recording);

    /// The reference must not leave the calling thread.
    #[inline(always)]
    pub fn current() -> &'static Self {
        Self::existing().unwrap_or_else(lifecycle::adopt)
    }

    /// `None` before the thread's first call of [`Thread::current`].
    #[inline(always)]
    pub fn existing() -> Option<&'static Self> {
        // SAFETY: the word is null, or the thread's record, which lives until the thread ends.
        unsafe { local::thread().cast::<Self>().as_ref() }
    }

    #[inline(always)]
    pub fn context(&self) -> &Context {
        // SAFETY: the contract of `enter`; the initial context lives as long as the thread.
        unsafe { &*self.context.get() }
    }

    /// The current task's frame or, if it has none, the one that it reads.
    #[inline(always)]
    pub fn frame(&self) -> &Frame {
        // SAFETY: the contracts of `enter` and `switch_frame`.
        unsafe { &*self.frame.get() }
    }

    /// The current task's frame, which is made now if need be.
    #[inline]
    pub fn own_frame(&self) -> &Frame {
        if self.is_frameless.get() {
            self.make_frame();
        }
        self.frame()
    }

    fn make_frame(&self) {
        let frame = self.frame().above(self.context().member().next_stamp());
        self.frame.set(self.blocks.create(frame).as_ptr());
        self.is_frameless.set(false);
    }

    /// Returns the frame that was current.
    ///
    /// # Safety
    /// `frame` stays where it is for as long as it is current.
    #[inline]
    pub unsafe fn switch_frame(&self, frame: *const Frame) -> *const Frame {
        self.frame.replace(frame)
    }

    /// # Safety
    /// `task` is anchored, and stays where it is until [`Thread::resume`] gets the result.
    #[inline]
    pub unsafe fn enter(&self, task: &ImplicitTask) -> Suspended {
        self.cutoff.reset();
        Suspended {
            context: self.context.replace(&task.context),
            frame: self.frame.replace(&task.frame),
            is_frameless: self.is_frameless.replace(false),
            locks_held: self.locks_held.replace(0),
            is_below_lock: self.is_below_lock.replace(false),
        }
    }

    #[inline]
    pub fn resume(&self, suspended: &Suspended) {
        self.cutoff.reset();
        self.context.set(suspended.context);
        self.frame.set(suspended.frame);
        self.is_frameless.set(suspended.is_frameless);
        self.locks_held.set(suspended.locks_held);
        self.is_below_lock.set(suspended.is_below_lock);
    }

    #[inline]
    pub fn controls(&self) -> Controls {
        self.frame().controls.get()
    }

    pub fn update_controls(&self, update: impl FnOnce(&mut Controls)) {
        let mut controls = self.controls();
        update(&mut controls);
        self.own_frame().controls.set(controls);
    }

    #[inline]
    pub fn in_final(&self) -> bool {
        self.frame().is_final
    }

    #[inline]
    pub fn holds_lock(&self) -> bool {
        self.locks_held.get() != 0
    }

    /// That of a new child of the current task.
    #[inline]
    pub fn lock_above(&self) -> LockAbove {
        match (self.holds_lock(), self.is_below_lock.get()) {
            (true, _) => LockAbove::Creator,
            (false, true) => LockAbove::Ancestor,
            (false, false) => LockAbove::Nobody,
        }
    }

    #[inline]
    pub fn count_lock(&self) {
        self.locks_held.update(|held| held.saturating_add(1));
        self.cutoff.reset();
    }

    /// Programs do release locks that another thread took, and libgomp lets them.
    #[inline]
    pub fn discount_lock(&self) {
        self.locks_held.update(|held| held.saturating_sub(1));
    }

    pub fn in_explicit_task(&self) -> bool {
        self.is_frameless.get() || !self.frame().is_implicit
    }

    /// Whether the thread is outside every region, target region and `teams` construct.
    #[inline]
    pub fn is_at_top_level(&self) -> bool {
        std::ptr::eq(self.context(), &self.initial.task.context)
    }

    /// A team of this thread alone. [`Thread::keep_solo_team`] takes it back.
    pub fn solo_team(&self) -> Arc<Team> {
        let at_rest = self.solo_teams.borrow_mut().pop();
        at_rest.unwrap_or_else(|| Team::new(self.parker, std::iter::empty()))
    }

    #[inline]
    pub fn keep_solo_team(&self, team: Arc<Team>) {
        if team.is_reusable() {
            self.solo_teams.borrow_mut().push(team);
        }
    }

    /// Moves the thread to its place in the current context, if threads have places.
    #[inline]
    pub fn take_place(&self) {
        if let Some(placement) = self.context().placement
            && self.bound_place.replace(Some(placement.place)) != Some(placement.place)
        {
            settings::get().places[placement.place as usize].bind_this_thread();
        }
    }

    /// `Some` while this thread's events are recorded.
    #[inline(always)]
    pub fn tracer(&self) -> Option<&'static Tracer> {
        self.recording.get()
    }

    pub fn lane(&self) -> Option<&instr::Lane> {
        self.tracer()?.lane()
    }

    /// The thread's tracer even while recording is switched off, if the process has a trace.
    pub fn open_tracer(&self) -> Option<&'static Tracer> {
        if self.tracer.get().is_none() && instr::recorder::is_started() {
            let tracer = Tracer::open(!self.is_worker);
            self.tracer.set(Some(Box::leak(Box::new(tracer))));
        }
        self.tracer.get().filter(|tracer| tracer.lane().is_some())
    }

    /// The caller is between two events that would have been recorded.
    #[inline]
    pub fn set_recording(&self, on: bool) {
        if on != self.tracer().is_some() {
            self.recording.set(on.then(|| self.open_tracer()).flatten());
        }
    }

    /// Follows the process's switch, unless that would cut a recorded region or task in two.
    #[inline]
    pub fn refresh_recording(&self) {
        let on = trace::is_on();
        if on != self.tracer().is_some() && self.is_at_top_level() && !self.in_explicit_task() {
            (self.tracer()).inspect(|tracer| tracer.end_loop(self.context().cursor.taken.get()));
            self.set_recording(on);
        }
    }
}
