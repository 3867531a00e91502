//! The start and end of a thread's record.

use super::{Thread, announce, local};
use crate::settings;
use crate::state::blocks::Blocks;
use crate::state::implicit::ImplicitTask;
use crate::state::region::Setup;
use crate::state::team::Team;
use crate::state::thread_pool::{Shutdown, SpareWorkers};
use crate::sync::parker::Parker;
use crate::sync::primitive::AtomicU32;
use crate::sync::spin::AdaptiveWaitPolicy;
use crate::sync::spin_lock::SpinLock;
use crate::trace;
use host_process::fork::{Inherited, Lazy, PerProcess};
use host_process::uncancellable::Uncancellable;
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

/// The task that a thread is in outside any region, with what it points to.
pub struct InitialTask {
    pub task: ImplicitTask,
    team: Arc<Team>,
    _busy_workers: Box<AtomicU32>,
}

impl InitialTask {
    fn new(parker: &'static Parker) -> Box<Self> {
        let team = Team::new(parker, std::iter::empty());
        let busy_workers = Box::new(AtomicU32::new(0));
        let setup = Setup::initial(settings::get().icvs, &busy_workers);
        let mut initial = Box::new(Self {
            // SAFETY: the team and the count live in this box, where the task is anchored next.
            task: unsafe { ImplicitTask::new(&team, 0, &setup) },
            team,
            _busy_workers: busy_workers,
        });
        // SAFETY: the box stays for as long as the thread's record.
        unsafe { initial.task.anchor() };
        initial
    }
}

/// Parkers are reused and never freed, since a waker may be slower than the sleeper's whole life.
static SPARE_PARKERS: PerProcess<SpinLock<Vec<&'static Parker>>> = PerProcess::new();

pub fn lease_parker() -> &'static Parker {
    let spare = SPARE_PARKERS.get().with(Vec::pop);
    spare.unwrap_or_else(|| Box::leak(Box::default()))
}

pub fn release_parker(parker: &'static Parker) {
    SPARE_PARKERS.get().with(|spare| spare.push(parker));
}

/// The key whose destructor ends a thread's record. Making it is the process's first use.
static PROCESS: Lazy<Option<libc::pthread_key_t>> = Lazy::new(|| {
    if let Some(path) = &settings::get().trace {
        trace::start_for_good(path.clone());
    }
    let mut key = 0;
    // SAFETY: the destructor is this library's, which is never unloaded.
    (unsafe { libc::pthread_key_create(&mut key, Some(at_thread_exit)) } == 0).then_some(key)
});

/// Makes the record of one of the program's own threads.
#[cold]
pub fn adopt() -> &'static Thread {
    let _uncancellable = Uncancellable::new();
    let thread = create(lease_parker(), Arc::default(), false);
    thread.refresh_recording();
    thread
}

pub fn adopt_worker(parker: &'static Parker, spare_workers: Arc<SpareWorkers>) -> &'static Thread {
    create(parker, spare_workers, true)
}

fn create(
    parker: &'static Parker,
    spare_workers: Arc<SpareWorkers>,
    is_worker: bool,
) -> &'static Thread {
    instr::clock::init();
    local::assign_id();
    let initial = InitialTask::new(parker);
    let thread = Box::into_raw(Box::new(Thread {
        subscribers: Cell::new(None),
        plain_subscribers: Cell::new(None),
        stack: Cell::new(initial.task.context().stack()),
        context: Cell::new(initial.task.context()),
        locks_held: Cell::new(0),
        in_final: Cell::new(false),
        blocks: Blocks::new(),
        parker,
        wait_policy: AdaptiveWaitPolicy::from_settings(),
        own_heap: Default::default(),
        share: Default::default(),
        team_sizes: RefCell::default(),
        woken_for_lock: Cell::new(0),
        pools: RefCell::default(),
        solo_teams: RefCell::default(),
        spare_workers: RefCell::new(spare_workers),
        give_up_region: Cell::new(|_| unreachable!("no task has opened a region")),
        bound_place: Cell::new(None),
        displayed_affinity: RefCell::default(),
        opened_recorder: Cell::new(None),
        abi_state: OnceCell::new(),
        initial,
        is_worker,
    }));
    local::set_thread(thread.cast());
    // This comes last, since it may call the program's `malloc`, and that the runtime.
    // SAFETY: the key is valid, and the record lives until its destructor.
    unsafe {
        if let Some(key) = *PROCESS {
            libc::pthread_setspecific(key, thread.cast());
        }
        (*thread).attach_tools();
        &*thread
    }
}

impl Thread {
    /// Ends those of this thread's workers that are at rest.
    pub fn dismiss_workers(&self, shutdown: Shutdown) {
        for pool in self.pools.take() {
            pool.dismiss(shutdown);
        }
        if !self.is_worker {
            let spare_workers = self.spare_workers.borrow().clone();
            spare_workers.dismiss_all(shutdown);
        }
    }
}

/// Waits for the tasks that a thread has deferred outside any region. Set by the first such task.
pub static FINISH_TASKS: Inherited<fn(&Thread)> = Inherited::new();

/// A later destructor that calls the runtime makes a new record, and so brings this back.
unsafe extern "C" fn at_thread_exit(record: *mut c_void) {
    // SAFETY: the key's value is the record that `create` made for this thread.
    let thread = unsafe { &*record.cast::<Thread>() };
    let is_outermost = thread.is_at_top_level() && !thread.in_explicit_task();
    if let Some(finish_tasks) = FINISH_TASKS.get().filter(|_| is_outermost) {
        finish_tasks(thread);
    }
    announce!(thread, thread_end());
    local::set_thread(ptr::null());
    local::set_plain_stack(ptr::null());
    thread.dismiss_workers(Shutdown::Detach);
    // A thread that ends inside a region or task, or before its children, leaves records that others
    // still point to.
    let is_done = || thread.publish_all().has_no_descendants();
    if !is_outermost || !is_done() {
        return;
    }
    release_parker(thread.parker);
    // SAFETY: nothing points to the record, its subscribers or its worksharing any more.
    unsafe {
        thread.initial.team.end_region(&thread.blocks);
        thread.drop_subscribers();
        drop(Box::from_raw(record.cast::<Thread>()));
    }
}
