//! The places where a task stops for its children: taskwait, the end of a taskgroup, and taskyield.

use super::children::{call, run_private_children, run_recorded_children};
use super::completion::end_family;
use super::enqueue::{enqueue, wake_held_up};
use super::overdue::take_overdue;
use super::publish::{publish_all, publish_children, with_slots};
use super::reach::{Children, Reach};
use super::run::Started;
use super::wait::run_until;
use crate::state::dependences::Dependences;
use crate::state::environment::Environment;
use crate::state::stack::TaskStack;
use crate::state::task::{Family, Waiter};
use crate::state::taskgroup::Taskgroup;
use crate::sync::join::Join;
use crate::sync::node::Node;
use crate::sync::primitive::Arc;
use crate::thread::{self, Thread};
use crate::trace::Tracer;
use host_process::diagnostic;
use instr::event::{Awaited, Kind};
use std::ptr::NonNull;

/// Records `wait` as the current task's, unless there is nothing to wait for.
#[inline]
pub fn record_wait(thread: &Thread, awaited: Awaited, id: u64, wait: Option<impl FnOnce()>) {
    let tracer = thread.tracer();
    let Some(wait) = wait else {
        tracer.inspect(|tracer| tracer.skip_wait(thread::caller(), awaited, id));
        return;
    };
    tracer.inspect(|tracer| tracer.begin_wait(thread::caller(), awaited, id));
    wait();
    tracer.inspect(|tracer| tracer.end(Kind::Taskwait, []));
}

/// `stack` is [`Thread::plain_stack`].
#[cfg_attr(has_shortcuts, allow(dead_code))]
#[inline(always)]
pub fn plain_taskwait(stack: &TaskStack) {
    run_private_children(stack, call);
    // SAFETY: the current frame is alive, and has no private children left.
    if unsafe { !(*stack.current.get()).family.get().is_null() } {
        wait_for_published(Thread::current(), None);
    }
}

/// For a thread that has no plain stack.
#[inline(always)]
pub fn taskwait_with_care() {
    wait(Thread::current(), None);
}

/// Waits for the innermost group that the current task has opened, and ends it.
#[inline(never)]
pub fn close_group(thread: &Thread) {
    let Some(group) = thread
        .frame()
        .own_environment()
        .and_then(Environment::open_group)
    else {
        diagnostic::fatal("a taskgroup ends that has not begun");
    };
    group.wait.begin();
    with_slots(thread, |_| thread.environment().adopts_orphans.set(true));
    wait(thread, Some(group));
}

/// Waits for `group`, or else for the children. The private ones belong to either.
#[inline(always)]
fn wait(thread: &Thread, group: Option<&Taskgroup>) {
    let goes_on = match thread.tracer() {
        Some(tracer) => wait_recorded(thread, tracer, group),
        None => {
            run_private_children(thread.stack(), call);
            group.is_some() || thread.frame().family().is_some()
        }
    };
    if goes_on {
        wait_for_published(thread, group);
    }
}

/// A wait has an event if it orders any recorded task, or has to go to the queues. Returns whether
/// it has one.
#[inline(never)]
fn wait_recorded(thread: &Thread, tracer: &Tracer, group: Option<&Taskgroup>) -> bool {
    let awaited = group.map_or(Awaited::Children, |_| Awaited::Taskgroup);
    let caller = thread::caller();
    let has_event = tracer.has_recorded_children() && begin_event(thread, tracer, awaited);
    run_recorded_children(thread, tracer, has_event);
    if !has_event {
        if published(thread, group).is_none_or(|join| join.unfinished() == 0) {
            tracer.skip_wait(caller, awaited, 0);
            end_wait(thread, group);
            return false;
        }
        tracer.begin_wait(caller, awaited, 0);
    }
    true
}

/// Opens the event of a wait that has private children to run, and returns whether it has.
#[inline(never)]
fn begin_event(thread: &Thread, tracer: &Tracer, awaited: Awaited) -> bool {
    let has_private = with_slots(thread, |slots| slots.has_child(thread.frame()));
    if has_private {
        tracer.begin_wait(thread::caller(), awaited, 0);
    }
    has_private
}

/// The count of `group`, or else of the current task's published children if it has had any.
#[inline]
fn published<'a>(thread: &'a Thread, group: Option<&'a Taskgroup>) -> Option<&'a Join> {
    let children = || thread.frame().family().map(|family| &family.unfinished);
    group.map(|group| &group.unfinished).or_else(children)
}

/// The rest of a wait, whose event it closes.
#[inline(never)]
pub fn wait_for_published(thread: &Thread, group: Option<&Taskgroup>) {
    if let Some(join) = published(thread, group).filter(|join| join.unfinished() != 0) {
        let reach = begin_waiting(thread, group);
        join.publish();
        run_until(thread, reach, || join.unfinished() == 0);
    }
    close_event(thread);
    end_wait(thread, group);
}

#[inline(never)]
fn close_event(thread: &Thread) {
    thread
        .tracer()
        .inspect(|tracer| tracer.end(Kind::Taskwait, []));
}

#[inline]
fn end_wait(thread: &Thread, group: Option<&Taskgroup>) {
    let Some(group) = group else {
        // No later child can depend on these, and the next wait can take the shortest path.
        return end_family(thread, thread.frame());
    };
    thread.environment().adopts_orphans.set(false);
    let ended = thread.environment().group.replace(group.outer);
    // SAFETY: `open_group` created it, and none of its tasks will run any more.
    unsafe {
        thread
            .blocks
            .destroy(NonNull::new_unchecked(ended.cast_mut()))
    };
}

#[inline(never)]
fn begin_waiting(thread: &Thread, group: Option<&Taskgroup>) -> Reach {
    if let (None, Some(family)) = (group, thread.frame().family()) {
        family.wait.begin();
    }
    wake_held_up(thread.context().team(), thread.environment());
    group.map_or_else(
        || Reach::of_taskwait(thread),
        |group| Reach::of_group(thread, group),
    )
}

/// A wait for the children that a new one with some dependences would have to follow.
#[must_use]
pub struct DependenceWait(Arc<Node<Waiter>>);

impl DependenceWait {
    /// `None` if there is nothing to wait for.
    #[inline(never)]
    pub fn begin(thread: &Thread, dependences: &Dependences) -> Option<Self> {
        if dependences.is_empty() {
            return None;
        }
        publish_children(thread);
        let node = (thread.frame().family()).and_then(|family| follow(thread, family, dependences));
        if let Some(tracer) = thread.tracer() {
            let id = tracer.dependences(dependences);
            match node {
                Some(_) => tracer.begin_wait(thread::caller(), Awaited::Dependences, id),
                None => tracer.skip_wait(thread::caller(), Awaited::Dependences, id),
            }
        }
        node.map(Self)
    }

    #[inline(never)]
    pub fn finish(self, thread: &Thread) {
        run_until(
            thread,
            Reach::children(thread, Children::AwaitedFirst),
            || self.0.is_ready(),
        );
        close_event(thread);
    }
}

pub fn wait_for_dependences(thread: &Thread, dependences: &Dependences) {
    if let Some(wait) = DependenceWait::begin(thread, dependences) {
        wait.finish(thread);
    }
}

/// A node for the current thread that follows those children, unless all have finished.
fn follow(
    thread: &Thread,
    family: &Family,
    dependences: &Dependences,
) -> Option<Arc<Node<Waiter>>> {
    let table = family.table.borrow();
    let table = table.as_ref().filter(|table| !table.are_met(dependences))?;
    table.mark_awaited(dependences);
    let node = Node::new(Waiter::Thread(thread.parker));
    node.seal(table.follow(dependences, &node));
    Some(node)
}

/// Runs nothing, as under libgomp, unless a descendant is overdue.
pub fn taskyield(thread: &Thread) {
    if !thread.context().is_in_region() {
        return;
    }
    let Some(task) = take_overdue(thread) else {
        return;
    };
    let run_one = || {
        publish_all(thread);
        let task = Started::new(thread, task, Kind::TaskExecution);
        // SAFETY: it has just been started.
        unsafe { task.call() };
        if let Some(successor) = task.finish(thread) {
            enqueue(thread, successor);
        }
    };
    record_wait(thread, Awaited::Yield, 0, Some(run_one));
}
