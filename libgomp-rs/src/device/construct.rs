//! Target constructs as tasks.

use smallvec::SmallVec;

use crate::device;
use crate::device::item::{Body, Item, Items, Limits, PrivateCopies};
use crate::task::{self, Dependences};
use crate::team;
use crate::thread::Thread;

/// The clauses that all target constructs share.
pub struct Directive {
    pub caller: usize,
    /// As GCC passes it to a construct.
    pub device: i32,
    pub nowait: bool,
    pub dependences: Dependences,
}

#[derive(Clone, Copy)]
pub enum Movement {
    Enter,
    Exit,
    Update,
}

pub struct Region {
    body: Body,
    items: Items,
    limits: Limits,
    _copies: PrivateCopies,
}

impl Region {
    /// # Safety
    /// `items` are those of `body`, and their memory is valid until the region ends.
    pub unsafe fn new(body: Body, mut items: Items, limits: Limits) -> Self {
        // SAFETY: the caller's contract.
        let copies = unsafe { PrivateCopies::take(&mut items) };
        Self {
            body,
            items,
            limits,
            _copies: copies,
        }
    }

    fn run_on_host(self) {
        let mut arguments: SmallVec<[usize; 16]> = self.items.iter().map(|it| it.host).collect();
        let thread_limit = u32::try_from(self.limits.threads).ok().filter(|&it| it > 0);
        // SAFETY: the contract of `new`.
        let body = || unsafe { (self.body)(arguments.as_mut_ptr()) };
        team::run_as_initial_thread(Thread::current(), thread_limit, body);
    }
}

impl Directive {
    fn require_host(&self, thread: &'static Thread) {
        device::require_host(self.device, thread.controls().default_device);
    }

    /// Orders later tasks as a construct with no work of its own does.
    fn pass(&self, thread: &'static Thread) {
        if self.dependences.is_empty() {
            return;
        }
        if self.nowait {
            task::spawn_closure(thread, self.caller, &self.dependences, || {});
        } else {
            task::wait_for_dependences(thread, &self.dependences);
        }
    }
}

pub fn target(thread: &'static Thread, directive: &Directive, region: Region) {
    directive.require_host(thread);
    if directive.nowait {
        let site = region.body as usize;
        task::spawn_closure(thread, site, &directive.dependences, || {
            region.run_on_host()
        });
    } else {
        directive.pass(thread);
        region.run_on_host();
    }
}

/// # Safety
/// The items' memory is valid until [`end_data`].
pub unsafe fn begin_data(
    thread: &'static Thread,
    directive: &Directive,
    _items: &[Item],
    _translated: impl FnMut(usize, usize),
) {
    directive.require_host(thread);
}

pub fn end_data(_thread: &'static Thread) {}

/// # Safety
/// The items' memory is valid until the construct ends.
pub unsafe fn move_data(thread: &'static Thread, directive: &Directive, _: Movement, _: Items) {
    directive.require_host(thread);
    directive.pass(thread);
}

pub fn interop(thread: &'static Thread, directive: &Directive, initializes: bool) {
    if initializes {
        directive.require_host(thread);
    }
    directive.pass(thread);
}
