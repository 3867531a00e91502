//! What the runtime keeps for each thread that has called it. Only that thread touches it.

mod body;
mod lifecycle;
mod local;
mod process;
mod subscribers;

pub use lifecycle::FINISH_TASKS;
pub use lifecycle::{adopt_worker, lease_parker, release_parker};
#[cfg(has_shortcuts)]
pub use local::PLAIN_STACK;
pub use local::{assign_id, caller, id, set_caller};
pub(crate) use subscribers::announce;
pub use subscribers::{DEVICE_COUNT, Subscribers};

use crate::settings::affinity::Facts;
use crate::settings::{self, Icvs};
use crate::state::blocks::Blocks;
use crate::state::context::Context;
use crate::state::current::CurrentTask;
use crate::state::environment::Environment;
use crate::state::frame::Frame;
use crate::state::implicit::ImplicitTask;
use crate::state::stack::TaskStack;
use crate::state::team::Team;
use crate::state::thread_pool::{SpareWorkers, ThreadPool};
use crate::sync::parker::Parker;
use crate::sync::spin::{AdaptiveWaitPolicy, Share};
use crate::team_size::TeamSizes;
use crate::work_arrays::OwnHeap;
use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

#[repr(C, align(64))]
pub struct Thread {
    /// Set while the thread's events are announced.
    subscribers: Cell<Option<&'static Subscribers>>,
    /// The same, while that is the recorder alone, and tasks are neither final nor can be cancelled.
    plain_subscribers: Cell<Option<&'static Subscribers>>,
    /// That of the context's member.
    stack: Cell<*const TaskStack>,
    context: Cell<*const Context>,
    /// OpenMP locks and critical sections taken since the region began.
    locks_held: Cell<u32>,
    /// A copy of what the current task's environment says.
    in_final: Cell<bool>,
    pub blocks: Blocks,
    pub parker: &'static Parker,
    pub wait_policy: AdaptiveWaitPolicy,
    pub own_heap: OwnHeap,
    pub share: Share,
    /// Made at its first region under `OMP_DYNAMIC`.
    pub team_sizes: RefCell<Option<Box<TeamSizes>>>,
    /// When it last got a lock that it had slept for.
    pub woken_for_lock: Cell<u64>,
    /// The pools that are at rest, that of the outermost region last.
    pub pools: RefCell<Vec<ThreadPool>>,
    /// Teams of one that are at rest.
    solo_teams: RefCell<Vec<Arc<Team>>>,
    pub spare_workers: RefCell<Arc<SpareWorkers>>,
    /// Gives up the innermost region, which the program has left by `longjmp`. The layer that opens
    /// regions sets it, for the tasks that end around one.
    pub give_up_region: Cell<unsafe fn(&Thread)>,
    bound_place: Cell<Option<u32>>,
    /// What `OMP_DISPLAY_AFFINITY` last showed of a team of libomp's kind that it opened.
    pub displayed_affinity: RefCell<Vec<Facts>>,
    /// It stays while recording is switched off.
    opened_recorder: Cell<Option<&'static Subscribers>>,
    /// See [`Thread::abi_state`].
    abi_state: OnceCell<Box<dyn Any>>,
    initial: Box<lifecycle::InitialTask>,
    is_worker: bool,
}

/// What a thread was doing before it entered an implicit task.
pub struct Suspended {
    context: *const Context,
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

    /// The calling thread's stack, unless its tasks must be announced, may be cancelled or are final.
    #[inline(always)]
    pub fn plain_stack() -> Option<&'static TaskStack> {
        // SAFETY: the word is null, or as `refresh_plain_stack` set it.
        unsafe { local::plain_stack().cast::<TaskStack>().as_ref() }
    }

    /// The subscribers, if only they keep the stack from being plain.
    #[inline(always)]
    pub fn plain_subscribers(&self) -> Option<&'static Subscribers> {
        self.plain_subscribers.get()
    }

    #[inline]
    fn refresh_plain_stack(&self) {
        self.in_final.set(self.environment().is_final());
        let is_plain = !self.in_final() && !self.context().team().can_be_cancelled();
        (self.plain_subscribers).set(
            self.subscribers()
                .filter(|it| is_plain && it.several().is_none()),
        );
        local::set_plain_stack(match is_plain && self.subscribers().is_none() {
            true => self.stack.get().cast(),
            false => std::ptr::null(),
        });
    }

    /// The current task's.
    #[inline(always)]
    pub fn frame(&self) -> &Frame {
        self.stack().frame()
    }

    #[inline(always)]
    pub fn environment(&self) -> &Environment {
        self.stack().environment()
    }

    /// Call this after anything that may have changed whether the current task is final.
    #[inline]
    pub fn follow_environment(&self) {
        if self.environment().is_final() != self.in_final() {
            self.refresh_plain_stack();
        }
    }

    /// Publishes the task's private children, if it has any.
    #[inline]
    pub fn current_task(&self) -> CurrentTask<'_> {
        CurrentTask::new(self.context(), &self.blocks)
    }

    #[inline(always)]
    pub fn publish_all(&self) -> CurrentTask<'_> {
        CurrentTask::after_publishing_all(self.context(), &self.blocks)
    }

    /// # Safety
    /// `task` is anchored, and stays where it is until [`Thread::resume`] gets the result.
    #[inline]
    pub unsafe fn enter(&self, task: &ImplicitTask) -> Suspended {
        let suspended = Suspended {
            context: self.context.get(),
            locks_held: self.locks_held.get(),
        };
        self.resume(&Suspended {
            context: task.context(),
            locks_held: 0,
        });
        suspended
    }

    #[inline]
    pub fn resume(&self, suspended: &Suspended) {
        self.context.set(suspended.context);
        self.stack.set(self.context().stack());
        self.locks_held.set(suspended.locks_held);
        self.refresh_plain_stack();
    }

    #[inline]
    pub fn icvs(&self) -> Icvs {
        self.environment().icvs()
    }

    pub fn update_icvs(&self, update: impl FnOnce(&mut Icvs)) {
        let mut icvs = self.icvs();
        update(&mut icvs);
        self.current_task().set_icvs(icvs);
    }

    #[inline]
    pub fn in_final(&self) -> bool {
        self.in_final.get()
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

    /// What a compiler's ABI remembers between its calls. Only one type may be asked for.
    #[inline]
    pub fn abi_state<T: Any + Default>(&self) -> &T {
        let state = self.abi_state.get_or_init(|| Box::<T>::default());
        state.downcast_ref().expect("only one ABI keeps a state")
    }

    /// # Safety
    /// `T` is the type that [`Thread::abi_state`] is called with.
    #[inline(always)]
    pub unsafe fn existing_abi_state<T>(&self) -> Option<&T> {
        // SAFETY: the caller's contract.
        (self.abi_state.get()).map(|state| unsafe { &*(&raw const **state).cast::<T>() })
    }

    pub fn is_worker(&self) -> bool {
        self.is_worker
    }

    pub fn in_explicit_task(&self) -> bool {
        !self.frame().is_implicit()
    }

    /// Whether the thread is outside every region, target region and `teams` construct.
    #[inline]
    pub fn is_at_top_level(&self) -> bool {
        std::ptr::eq(self.context(), self.initial.task.context())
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
        if let Some(placement) = self.context().placement()
            && self.bound_place.replace(Some(placement.place)) != Some(placement.place)
        {
            settings::get().places[placement.place as usize].bind_this_thread();
        }
    }

    /// Lets the thread use all of the process's CPUs, until it next takes its place.
    pub fn leave_place(&self) {
        self.bound_place
            .take()
            .into_iter()
            .for_each(settings::unbind_this_thread);
    }
}
