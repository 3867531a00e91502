//! The tools that hear of one thread's events: the recorder while it is on, and those that are
//! attached for the thread's whole life, which are ThreadSanitizer and an OMPT tool.

use super::Thread;
use crate::state::thread_pool::Shutdown;
use crate::tool::{self, Several, Tool};
use crate::trace::{self, Tracer};
use crate::{ompt, sanitizer};
use host_process::fork::{Inherited, Lazy};
use std::cell::Cell;

pub type Subscribers = tool::Subscribers<Tracer>;

/// Tells the thread's subscribers of an event of [`Tool`]. With none, it costs one branch, and the
/// arguments are not evaluated.
macro_rules! announce {
    (to $subscribers:expr, $event:ident($($argument:expr),* $(,)?)) => {{
        $crate::tool::Tool::$event($subscribers, $($argument),*);
    }};
    ($thread:expr, $event:ident($($argument:expr),* $(,)?)) => {
        if let Some(subscribers) = $thread.subscribers() {
            std::hint::cold_path();
            $crate::thread::announce!(to subscribers, $event($($argument),*));
        }
    };
}
pub(crate) use announce;

/// Counts the devices. Their layer sets it as the library loads.
pub static DEVICE_COUNT: Inherited<fn() -> i32> = Inherited::new();

static OMPT: Lazy<()> = Lazy::new(|| {
    ompt::start(ompt::Hooks {
        finalize: finalize_ompt,
        num_devices: DEVICE_COUNT.get().copied().unwrap_or(|| 0),
    });
});

extern "C" fn finalize_ompt() {
    let thread = Thread::existing();
    if thread.is_none_or(|it| it.is_at_top_level() && !it.in_explicit_task()) {
        thread.inspect(|it| it.dismiss_workers(Shutdown::Detach));
        ompt::wait_for_workers();
    }
    ompt::finalize();
}

impl Thread {
    /// The calling thread, for a routine that needs it only to announce an event.
    #[inline]
    pub fn for_tools() -> Option<&'static Self> {
        let may_have_any = || ompt::may_find_tool() || host_process::sanitizer::is_present();
        Self::existing().or_else(|| may_have_any().then(Self::current))
    }

    /// `Some` while this thread's events are announced.
    #[inline(always)]
    pub fn subscribers(&self) -> Option<&'static Subscribers> {
        self.subscribers.get()
    }

    /// These must hear of each task by itself. So the thread gives every task a record, keeps none
    /// private, and makes no range of a taskloop's pieces.
    #[inline(always)]
    pub fn has_attached_tools(&self) -> bool {
        self.subscribers().is_some_and(|it| it.several().is_some())
    }

    /// `Some` while its events are recorded. It is for the profiler's own calls, devices and MPI.
    #[inline]
    pub fn tracer(&self) -> Option<&'static Tracer> {
        self.subscribers()?.recorder()
    }

    pub fn lane(&self) -> Option<&instr::Lane> {
        self.tracer()?.lend_lane()
    }

    /// A new subscriber gets a line here.
    pub(super) fn attach_tools(&self) {
        fn boxed(tool: Option<impl Tool + 'static>) -> Option<Box<dyn Tool>> {
            Some(Box::new(tool?))
        }
        *OMPT;
        let tools = [
            boxed(ompt::Observer::new(self.is_worker)),
            // It changes fibers, and Archer needs a task's two callbacks on the same one.
            boxed(sanitizer::Annotator::for_this_thread()),
        ];
        let attached = Vec::from_iter(tools.into_iter().flatten());
        if !attached.is_empty() {
            let recorder = Cell::new(self.tracer());
            let several = Subscribers::Several(Several { recorder, attached });
            self.subscribers.set(Some(Box::leak(Box::new(several))));
            self.refresh_plain_stack();
            announce!(self, thread_begin());
        }
    }

    /// # Safety
    /// The thread has ended, and nothing refers to its subscribers.
    pub(super) unsafe fn drop_subscribers(&self) {
        let several = self.subscribers.take().filter(|it| it.several().is_some());
        for leaked in several.into_iter().chain(self.opened_recorder.take()) {
            // SAFETY: the caller's contract, and each was a box.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(leaked).cast_mut()) });
        }
    }

    fn open_recorder(&self) -> Option<&'static Subscribers> {
        if self.opened_recorder.get().is_none() && instr::recorder::is_started() {
            let _heap = host_process::private_heap::Scope::enter();
            let recorder = Subscribers::Recorder(Tracer::open(!self.is_worker));
            self.opened_recorder
                .set(Some(Box::leak(Box::new(recorder))));
        }
        (self.opened_recorder.get()).filter(|it| it.recorder().and_then(Tracer::lane).is_some())
    }

    /// The thread's tracer even while recording is switched off, if the process has a trace.
    pub fn open_tracer(&self) -> Option<&'static Tracer> {
        self.open_recorder()?.recorder()
    }

    /// The thread is between two events, and in no pair of them.
    #[inline]
    pub fn set_recording(&self, on: bool) {
        if !self.records_as(on) {
            self.switch_recording(on);
        }
    }

    #[inline]
    fn records_as(&self, on: bool) -> bool {
        self.tracer().map_or(!on, |it| on && !it.is_outdated())
    }

    #[cold]
    fn switch_recording(&self, on: bool) {
        let is_outdated = |it: &&Subscribers| it.recorder().is_some_and(Tracer::is_outdated);
        if let Some(outdated) = self.opened_recorder.get().filter(is_outdated) {
            self.subscribe(None);
            self.opened_recorder.set(None);
            if !outdated.recorder().is_some_and(Tracer::is_lent) {
                // SAFETY: it was a box. The thread is in no pair of events, so nothing refers to it.
                drop(unsafe { Box::from_raw(std::ptr::from_ref(outdated).cast_mut()) });
            }
        }
        self.subscribe(on.then(|| self.open_recorder()).flatten());
    }

    fn subscribe(&self, opened: Option<&'static Subscribers>) {
        match self.subscribers().and_then(Subscribers::several) {
            Some(several) => several.recorder.set(opened.and_then(Subscribers::recorder)),
            None => self.subscribers.set(opened),
        }
        self.refresh_plain_stack();
    }

    /// Follows the process's switch, unless that would cut a recorded region or task in two.
    #[inline]
    pub fn refresh_recording(&self) {
        trace::blocks::follow_leader();
        let on = trace::is_on();
        if !self.records_as(on) && self.is_at_top_level() && !self.in_explicit_task() {
            let chunks = self.context().cursor().progress().taken.get();
            self.tracer().inspect(|tracer| tracer.loop_end(chunks));
            self.switch_recording(on);
        }
    }
}
