//! What the threads of a team share. A team is tied to its threads, and serves region after
//! region with nothing allocated or reset.

use super::float_mode::Inheritance;
use super::lineage::{self, Stamp};
use super::plan::Plan;
use super::reduction::Descriptor;
use super::restraint::Restraint;
use super::stack::TaskStack;
use super::stragglers::Stragglers;
use super::task::{Body, Family, Ready};
use super::waiting::Wait;
use super::workshare::Chain;
use crate::settings::{self, Controls, Placement, ProcBind, Scheduler};
use crate::sync::backlog::Backlog;
use crate::sync::barrier::Barrier;
use crate::sync::idle::IdleSet;
use crate::sync::mailbox::Mailbox;
use crate::sync::parker::Parker;
use crate::sync::primitive::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, UnsafeCell};
use crate::sync::queue::Queue;
use crate::sync::signal::Signal;
use crossbeam_utils::CachePadded;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The classic run-time cut-off, per thread of the team.
const TASKS_PER_THREAD: u32 = 64;
/// A `single` is named by its region, and below that by its place in the region.
pub const SINGLE_BITS: u32 = 40;

/// A team's place in a `teams` construct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct League {
    pub team_num: u32,
    pub num_teams: u32,
}

impl League {
    pub const ALONE: Self = Self {
        team_num: 0,
        num_teams: 1,
    };
}

/// What a region's threads inherit. It seldom changes from one region to the next, so it stays in
/// the workers' caches.
#[derive(Clone, Copy, PartialEq)]
pub struct Setup {
    pub controls: Controls,
    pub level: u32,
    pub active_level: u32,
    /// The product of the sizes of this team and those around it.
    pub threads_in_nest: u32,
    /// The leader's [`Context`](super::context::Context) outside the region.
    pub parent: *const (),
    pub placement: Option<Placement>,
    pub bind: ProcBind,
    pub league: League,
    /// The workers at work in the contention group.
    pub busy_workers: *const AtomicU32,
    /// `None` in a team of one.
    pub float_mode: Option<Inheritance>,
    pub is_recorded: bool,
    pub reductions: Option<Descriptor>,
    /// The loop of a combined construct, which each thread enters before the body.
    pub first_loop: Option<Plan>,
}

impl Setup {
    /// For a thread that is outside every region, and heads a contention group.
    pub fn initial(controls: Controls, busy_workers: &AtomicU32) -> Self {
        Self {
            controls,
            level: 0,
            active_level: 0,
            threads_in_nest: 1,
            parent: std::ptr::null(),
            placement: Placement::initial(settings::get().places.len()),
            bind: ProcBind::False,
            league: League::ALONE,
            busy_workers,
            float_mode: None,
            is_recorded: false,
            reductions: None,
            first_loop: None,
        }
    }
}

/// What does change with each region.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub team: *const Team,
    pub thread_num: u32,
    pub body: Body,
    pub data: *mut c_void,
    /// The ids of the region and of the task that opened it, if it is recorded.
    pub trace: [u64; 2],
}

// SAFETY: the leader keeps the team and the data alive until the worker has arrived at the join.
unsafe impl Send for Assignment {}

/// Where a worker gets its next assignment, or `None` to end.
pub type Inbox = Mailbox<Option<Assignment>>;

/// What a thread that sleeps in a wait for tasks would run, for producers to read.
#[derive(Default)]
pub struct Interest([AtomicPtr<Wait>; 2]);

impl Interest {
    /// `waits` are as in [`Task::waits`](super::task::Task::waits), or null.
    pub fn declare(&self, waits: [*const Wait; 2]) {
        for (declared, wait) in self.0.iter().zip(waits) {
            declared.store(wait.cast_mut(), Relaxed);
        }
    }

    #[inline]
    pub fn includes(&self, wait: *const Wait) -> bool {
        (self.0.iter()).any(|declared| declared.load(Relaxed).cast_const() == wait)
    }
}

/// What only the member's own thread touches.
#[derive(Default)]
pub struct Counts {
    pub regions: Cell<u64>,
    pub barriers: Cell<u64>,
    stamps: Cell<u64>,
    /// The member that it last stole from.
    pub victim: Cell<u32>,
    /// The member whose deque it compares with its own next, counted from the one after it.
    pub neighbour: Cell<u32>,
    pub restraint: Restraint,
    /// When it last looked for overdue tasks, and whether it found one.
    pub last_look: Cell<(u64, bool)>,
}

pub struct Member {
    pub stack: TaskStack,
    pub queue: CachePadded<Queue<Ready>>,
    pub parker: &'static Parker,
    /// `None` for the leader.
    pub inbox: Option<Arc<Inbox>>,
    pub thread_num: u32,
    pub interest: Interest,
    pub counts: CachePadded<Counts>,
}

impl Member {
    fn new(
        thread_num: u32,
        parker: &'static Parker,
        inbox: Option<Arc<Inbox>>,
        queue: Queue<Ready>,
    ) -> Self {
        Self {
            stack: TaskStack::default(),
            queue: CachePadded::new(queue),
            parker,
            inbox,
            thread_num,
            interest: Interest::default(),
            counts: CachePadded::default(),
        }
    }

    #[inline]
    pub fn next_stamp(&self) -> Stamp {
        self.counts.stamps.update(|count| count + 1);
        Stamp::new(self.thread_num, self.counts.stamps.get())
    }

    /// Names the stretch between two barriers, the same for every thread of the team. Never 0.
    #[inline]
    pub fn phase(&self) -> u64 {
        self.counts.regions.get() + self.counts.barriers.get() + 1
    }
}

pub struct Team {
    pub members: Box<[Member]>,
    pub scheduler: Scheduler,
    pub cancellation: bool,
    pub has_priorities: bool,
    /// Past this many tasks, new ones run in place.
    pub task_limit: u32,
    pub idle: IdleSet,
    /// Up to this phase, threads at a barrier look for tasks. After it they need not.
    pub tasks_until: AtomicU64,
    /// `barrier` no longer holds anyone, so its counts disagree and the team is not used again.
    pub is_cancelled: AtomicBool,
    pub stragglers: Stragglers,
    /// The process has forked, and this child has none of the other threads.
    pub is_abandoned: AtomicBool,
    /// For the rest of the region, a wait may be for an event from outside the team.
    has_detached: AtomicBool,
    /// Some thread's stamps are about to run out.
    is_worn: AtomicBool,
    /// The phase whose loop or sections have been cancelled.
    pub cancelled_workshare: AtomicU64,
    pub barrier: Barrier,
    /// Every thread arrives here exactly once in each region, even a cancelled one.
    pub join: Barrier,
    /// Written by the leader between regions; read by each member as it starts.
    pub setup: CachePadded<UnsafeCell<Option<Setup>>>,
    pub global_queue: CachePadded<Queue<Ready>>,
    pub backlog: Arc<CachePadded<Backlog>>,
    /// The queued tasks that stand for pieces of taskloops. libgomp runs a large loop in place, so
    /// they must not bring on the cut-off.
    pub queued_pieces: CachePadded<AtomicU32>,
    /// The unfinished deferred tasks, counted only by the global scheduler.
    pub outstanding: CachePadded<AtomicU32>,
    /// The threads that have declared an [`Interest`].
    pub waiters_asleep: CachePadded<AtomicU32>,
    /// The tasks that have very many unfinished children, and so share the throttle's limit.
    large_families: CachePadded<AtomicU32>,
    /// The latest `single` that a thread has claimed.
    pub single: CachePadded<AtomicU64>,
    pub workshares: CachePadded<Chain>,
    /// One for each thread, so that a turn or a post wakes few that wait for another.
    signals: Box<[Signal]>,
}

// SAFETY: the fields that are not atomic say who may touch them, and when.
unsafe impl Sync for Team {}
// SAFETY: as above.
unsafe impl Send for Team {}

impl Team {
    pub fn new(leader: &'static Parker, workers: impl Iterator<Item = Arc<Inbox>>) -> Arc<Self> {
        let backlog = Arc::<CachePadded<Backlog>>::default();
        let queue = || Queue::new(backlog.clone());
        let worker =
            |(inbox, n): (Arc<Inbox>, u32)| Member::new(n, inbox.parker, Some(inbox), queue());
        let leader = std::iter::once(Member::new(0, leader, None, queue()));
        let members: Box<[Member]> = leader.chain(workers.zip(1..).map(worker)).collect();
        let size = members.len() as u32;
        let settings = settings::get();
        Arc::new(Self {
            members,
            scheduler: settings.scheduler,
            cancellation: settings.cancellation,
            has_priorities: settings.max_task_priority > 0,
            task_limit: TASKS_PER_THREAD * size,
            idle: IdleSet::new(size),
            tasks_until: AtomicU64::new(0),
            is_cancelled: AtomicBool::new(false),
            stragglers: Stragglers::new(size),
            is_abandoned: AtomicBool::new(false),
            has_detached: AtomicBool::new(false),
            is_worn: AtomicBool::new(false),
            cancelled_workshare: AtomicU64::new(0),
            barrier: Barrier::new(size),
            join: Barrier::new(size),
            setup: CachePadded::new(UnsafeCell::new(None)),
            global_queue: CachePadded::new(queue()),
            backlog,
            queued_pieces: CachePadded::default(),
            outstanding: CachePadded::default(),
            waiters_asleep: CachePadded::default(),
            large_families: CachePadded::default(),
            single: CachePadded::default(),
            workshares: CachePadded::new(Chain::new()),
            signals: (0..size).map(|_| Signal::default()).collect(),
        })
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.members.len() as u32
    }

    #[inline]
    pub fn member(&self, thread_num: u32) -> &Member {
        &self.members[thread_num as usize]
    }

    /// The member that sleeps in `wait`, if it does. `thread_num` is the wait's, which may be gone.
    #[inline]
    pub fn sleeper_in(&self, wait: *const Wait, thread_num: u32) -> Option<&Member> {
        Some(self.member(thread_num)).filter(|member| member.interest.includes(wait))
    }

    /// For the child of a `fork`, which has none of the team's threads but `survivor`.
    ///
    /// # Safety
    /// The caller is the process's only thread.
    pub unsafe fn abandon(&self, survivor: u32) {
        self.is_abandoned.store(true, Relaxed);
        let queues = self.members.iter().map(|member| &member.queue);
        // SAFETY: the caller's contract.
        unsafe {
            queues
                .chain([&self.global_queue])
                .for_each(|queue| queue.recover());
            (self.member(survivor).stack.slots).recover(|slots| slots.drain(|_| {}));
        }
    }

    pub fn wake_all(&self) {
        self.members
            .iter()
            .for_each(|member| member.parker.unpark());
    }

    #[inline]
    pub fn has_detached(&self) -> bool {
        self.has_detached.load(Relaxed)
    }

    pub fn note_detached_task(&self) {
        if !self.has_detached() {
            self.has_detached.store(true, Relaxed);
        }
    }

    /// Only between regions.
    #[inline]
    pub fn forget_detached_tasks(&self) {
        if self.has_detached() {
            self.has_detached.store(false, Relaxed);
        }
    }

    pub fn large_families(&self) -> u32 {
        self.large_families.load(Relaxed)
    }

    /// Only the family's parent calls this, and with false before it ends.
    #[inline]
    pub fn count_family(&self, family: &Family, is_large: bool) {
        if family.is_large.get() != is_large {
            family.is_large.set(is_large);
            match is_large {
                true => self.large_families.fetch_add(1, Relaxed),
                false => self.large_families.fetch_sub(1, Relaxed),
            };
        }
    }

    /// The signal of an ordered loop's turn, or of a doacross loop's sequence.
    #[inline]
    pub fn signal(&self, key: u64) -> &Signal {
        /// The golden ratio's fraction. It spreads keys that are a constant step apart.
        const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
        let fraction = key.wrapping_mul(SCATTER) >> u32::BITS;
        &self.signals[((fraction * u64::from(self.size())) >> u32::BITS) as usize]
    }

    /// Retires the team after this region if `member`'s counts might overflow in a later one, or
    /// its `singles` in this one have used up the next one's names.
    #[inline]
    pub fn check_wear(&self, member: &Member, singles: u64) {
        let counts = &member.counts;
        if counts.stamps.get() >= lineage::COUNT_TO_RETIRE
            || singles >= 1 << SINGLE_BITS
            || counts.regions.get() >= 1 << (u64::BITS - SINGLE_BITS - 1)
        {
            self.is_worn.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn is_reusable(&self) -> bool {
        !self.is_cancelled.load(Relaxed) && !self.is_worn.load(Relaxed)
    }
}
