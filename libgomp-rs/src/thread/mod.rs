//! What the runtime keeps for each thread that has called it. Only that thread touches it.

mod lifecycle;
mod local;
mod process;

pub use lifecycle::{adopt_worker, lease_parker, release_parker};
#[cfg(has_shortcuts)]
pub use local::PLAIN_STACK;
pub use local::{caller, set_caller};

use crate::settings::{self, Controls};
use crate::state::blocks::Blocks;
use crate::state::context::Context;
use crate::state::crew::{Crew, Pool};
use crate::state::environment::Environment;
use crate::state::frame::Frame;
use crate::state::implicit::ImplicitTask;
use crate::state::stack::TaskStack;
use crate::state::team::Team;
use crate::sync::parker::Parker;
use crate::sync::spin::Patience;
use crate::trace::{self, Tracer};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

#[repr(C, align(64))]
pub struct Thread {
    /// Set while the thread's events are recorded.
    recording: Cell<Option<&'static Tracer>>,
    /// The same, while its tasks are neither final nor can be cancelled.
    plain_tracer: Cell<Option<&'static Tracer>>,
    /// That of the context's member.
    stack: Cell<*const TaskStack>,
    environment: Cell<*const Environment>,
    context: Cell<*const Context>,
    /// OpenMP locks and critical sections taken since the region began.
    locks_held: Cell<u32>,
    pub blocks: Blocks,
    pub parker: &'static Parker,
    pub patience: Patience,
    /// The taskloop that it last ran pieces of, and how many it now runs without splitting.
    pub taskloop_grain: Cell<((usize, u64), u64)>,
    /// The crews that are at rest, that of the outermost region last.
    pub crews: RefCell<Vec<Crew>>,
    /// Teams of one that are at rest.
    solo_teams: RefCell<Vec<Arc<Team>>>,
    pub pool: RefCell<Arc<Pool>>,
    /// Gives up the innermost region, which the program has left by `longjmp`. The layer that opens
    /// regions sets it, for the tasks that end around one.
    pub give_up_region: Cell<unsafe fn(&Thread)>,
    bound_place: Cell<Option<u32>>,
    tracer: Cell<Option<&'static Tracer>>,
    initial: Box<lifecycle::InitialTask>,
    is_worker: bool,
}

/// What a thread was doing before it entered an implicit task.
pub struct Suspended {
    context: *const Context,
    environment: *const Environment,
    locks_held: u32,
}

impl Thread {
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

    #[inline(always)]
    pub fn stack(&self) -> &TaskStack {
        // SAFETY: the context keeps its team alive.
        unsafe { &*self.stack.get() }
    }

    /// The calling thread's stack, unless its tasks must be recorded, may be cancelled or are final.
    #[inline(always)]
    pub fn plain_stack() -> Option<&'static TaskStack> {
        // SAFETY: the word is null, or as `refresh_plain_stack` set it.
        unsafe { local::plain_stack().cast::<TaskStack>().as_ref() }
    }

    /// The stack and the tracer, if only the recording keeps the stack from being plain.
    #[inline(always)]
    pub fn recorded_stack(&self) -> Option<(&TaskStack, &'static Tracer)> {
        self.plain_tracer.get().map(|tracer| (self.stack(), tracer))
    }

    #[inline]
    fn refresh_plain_stack(&self) {
        let is_plain = !self.in_final() && !self.context().team().cancellation;
        self.plain_tracer.set(self.tracer().filter(|_| is_plain));
        local::set_plain_stack(match is_plain && self.tracer().is_none() {
            true => self.stack.get().cast(),
            false => std::ptr::null(),
        });
    }

    /// The current task's.
    #[inline(always)]
    pub fn frame(&self) -> &Frame {
        // SAFETY: whoever makes a frame current puts back the one below before it ends.
        unsafe { &*self.stack().current.get() }
    }

    /// The one that the current task sees, which may be its creator's.
    #[inline(always)]
    pub fn environment(&self) -> &Environment {
        // SAFETY: the contracts of `enter` and `set_environment`.
        unsafe { &*self.environment.get() }
    }

    /// # Safety
    /// `environment` stays where it is for as long as it is current.
    #[inline]
    pub unsafe fn set_environment(&self, environment: *const Environment) {
        let was_final = self.in_final();
        self.environment.set(environment);
        if self.in_final() != was_final {
            self.refresh_plain_stack();
        }
    }

    /// # Safety
    /// `task` is anchored, and stays where it is until [`Thread::resume`] gets the result.
    #[inline]
    pub unsafe fn enter(&self, task: &ImplicitTask) -> Suspended {
        let suspended = Suspended {
            context: self.context.get(),
            environment: self.environment.get(),
            locks_held: self.locks_held.get(),
        };
        self.resume(&Suspended {
            context: &task.context,
            environment: &task.environment,
            locks_held: 0,
        });
        suspended
    }

    #[inline]
    pub fn resume(&self, suspended: &Suspended) {
        self.context.set(suspended.context);
        self.stack.set(&self.context().member().stack);
        self.environment.set(suspended.environment);
        self.locks_held.set(suspended.locks_held);
        self.refresh_plain_stack();
    }

    #[inline]
    pub fn controls(&self) -> Controls {
        self.environment().controls.get()
    }

    #[inline]
    pub fn in_final(&self) -> bool {
        self.environment().is_final.get()
    }

    /// Makes the current task final. Its environment is its own.
    pub fn set_final(&self) {
        self.environment().is_final.set(true);
        self.refresh_plain_stack();
    }

    #[inline]
    pub fn holds_lock(&self) -> bool {
        self.locks_held.get() != 0
    }

    #[inline]
    pub fn count_lock(&self) {
        self.locks_held.update(|held| held.saturating_add(1));
    }

    /// Programs do release locks that another thread took, and libgomp lets them.
    #[inline]
    pub fn discount_lock(&self) {
        self.locks_held.update(|held| held.saturating_sub(1));
    }

    pub fn in_explicit_task(&self) -> bool {
        !self.frame().below.is_null()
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
            self.refresh_plain_stack();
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
