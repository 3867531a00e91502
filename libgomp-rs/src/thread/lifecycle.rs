//! The start and end of a thread's record.

use super::{Thread, local};
use crate::settings;
use crate::state::blocks::Blocks;
use crate::state::crew::{Parting, Pool};
use crate::state::implicit::ImplicitTask;
use crate::state::team::{Setup, Team};
use crate::sync::parker::Parker;
use crate::sync::primitive::AtomicU32;
use crate::sync::spin::Patience;
use crate::sync::spin_lock::SpinLock;
use crate::trace::{self, Tracer};
use host_process::fork::{Lazy, PerProcess};
use host_process::uncancellable::Uncancellable;
use std::cell::{Cell, RefCell};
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
        let setup = Setup::initial(settings::get().controls, &busy_workers);
        let mut initial = Box::new(Self {
            // SAFETY: the team and the count live in this box, where the task is anchored next.
            task: unsafe { ImplicitTask::new(&team, 0, &setup) },
            team,
            _busy_workers: busy_workers,
        });
        initial.task.anchor();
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
        trace::start(path.clone());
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

pub fn adopt_worker(parker: &'static Parker, pool: Arc<Pool>) -> &'static Thread {
    create(parker, pool, true)
}

fn create(parker: &'static Parker, pool: Arc<Pool>, is_worker: bool) -> &'static Thread {
    instr::clock::init();
    let initial = InitialTask::new(parker);
    let thread = Box::into_raw(Box::new(Thread {
        recording: Cell::new(None),
        plain_tracer: Cell::new(None),
        stack: Cell::new(&initial.team.member(0).stack),
        environment: Cell::new(&initial.task.environment),
        context: Cell::new(&initial.task.context),
        locks_held: Cell::new(0),
        blocks: Blocks::new(),
        parker,
        patience: Patience::from_settings(),
        taskloop_grain: Cell::default(),
        crews: RefCell::default(),
        solo_teams: RefCell::default(),
        pool: RefCell::new(pool),
        give_up_region: Cell::new(|_| unreachable!("no task has opened a region")),
        bound_place: Cell::new(None),
        tracer: Cell::new(None),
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
        &*thread
    }
}

impl Thread {
    /// Ends those of this thread's workers that are at rest.
    pub fn dismiss_workers(&self, parting: Parting) {
        for crew in self.crews.take() {
            crew.dismiss(parting);
        }
        if !self.is_worker {
            let pool = self.pool.borrow().clone();
            pool.dismiss_all(parting);
        }
    }
}

/// A later destructor that calls the runtime makes a new record, and so brings this back.
unsafe extern "C" fn at_thread_exit(record: *mut c_void) {
    // SAFETY: the key's value is the record that `create` made for this thread.
    let thread = unsafe { &*record.cast::<Thread>() };
    local::set_thread(ptr::null());
    local::set_plain_stack(ptr::null());
    thread.dismiss_workers(Parting::Detach);
    // A thread that ends inside a region or task leaves records that others still point to.
    if !thread.is_at_top_level() || thread.in_explicit_task() {
        return;
    }
    release_parker(thread.parker);
    // SAFETY: nothing points to the record, its tracer or its worksharing any more.
    unsafe {
        thread.initial.team.workshares.clear(&thread.blocks);
        if let Some(tracer) = thread.tracer.take() {
            drop(Box::from_raw(ptr::from_ref::<Tracer>(tracer).cast_mut()));
        }
        drop(Box::from_raw(record.cast::<Thread>()));
    }
}
