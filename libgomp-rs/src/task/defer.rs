//! Defers a task: makes its record, and then hands it to the graph of dependences or to a queue.

use super::enqueue::{announce, enqueue};
use super::event::{Event, Sequel};
use super::in_place::copy_data;
use super::publish::{publish_all, publish_children};
use super::record::{Parent, Request};
use super::throttle::throttle;
use crate::settings::Scheduler;
use crate::state::dependences::Dependences;
use crate::state::environment::Environment;
use crate::state::task::{Creation, Ready, Waiter, queue_time};
use crate::sync::node::Node;
use crate::thread::Thread;
use instr::event::Kind;
use std::sync::atomic::Ordering::Relaxed;

/// # Safety
/// The request's functions and pointers are as GCC passes them.
#[inline(never)]
pub unsafe fn defer(thread: &Thread, request: &Request) {
    record_creation(thread, request, |creation| {
        // SAFETY: the caller's contract.
        let mut task = unsafe { build(thread, request, creation) };
        let ready = match request.dependences {
            Some(dependences) => place_in_graph(thread, task, dependences),
            None => {
                let is_timed = thread.in_explicit_task() && thread.context().team_size > 1;
                task.queued_at = is_timed.then(queue_time);
                Some(task)
            }
        };
        if let Some(task) = ready {
            enqueue(thread, task);
        }
    });
    throttle(thread);
}

/// Records `create` as the creation of a child of the current task, which then has no private ones.
#[inline(always)]
pub fn record_creation<R>(
    thread: &Thread,
    request: &Request,
    create: impl FnOnce(Creation) -> R,
) -> R {
    match request.priority {
        0 => publish_children(thread),
        // A wait runs private tasks first.
        _ => publish_all(thread),
    }
    let tracer = thread.tracer();
    let creation = tracer.map_or_else(Creation::default, |tracer| {
        let id = (request.dependences).map(|dependences| tracer.dependences(dependences));
        tracer.begin_creation(request.site, id)
    });
    let team = thread.context().team();
    if team.scheduler == Scheduler::Global {
        team.outstanding.fetch_add(1, Relaxed);
    }
    announce(thread);
    let created = create(creation);
    tracer.inspect(|tracer| tracer.end(Kind::TaskEnqueue, []));
    created
}

/// A whole task, which the caller must queue.
///
/// # Safety
/// As for [`defer`].
#[inline]
pub unsafe fn build(thread: &Thread, request: &Request, creation: Creation) -> Ready {
    let layout = request.data_layout();
    let mut task = Parent::current(thread).child(&thread.blocks, request, creation, layout);
    // SAFETY: the caller's contract; the record has room for the data. The event's sequel uses
    // the task only once its body has given it up.
    unsafe {
        if request.detach.is_some() {
            let record = task.into_raw();
            task = Ready::new(record);
            let (body_half, event) = Event::pair(Sequel::Complete(record, thread.context().team()));
            task.event = body_half.into_handle();
            request.hand_over(event.into_handle());
        }
        copy_data(thread, request, task.data());
    }
    task
}

/// Returns the new `task` if it is ready. Otherwise its last predecessor will release it.
fn place_in_graph(thread: &Thread, task: Ready, dependences: &Dependences) -> Option<Ready> {
    let record = task.into_raw();
    let node = Node::new(Waiter::Task(record));
    // SAFETY: nobody else gets the task before the node is sealed.
    let mut task = unsafe { Ready::new(record) };
    task.node = Some(node.clone());
    let edges =
        (task.parent().table.borrow_mut().get_or_insert_default()).insert(dependences, &node);
    if node.seal(edges) {
        return Some(task);
    }
    let group = thread
        .frame()
        .own_environment()
        .and_then(Environment::open_group);
    group.inspect(|group| group.has_blocked_child.set(true));
    None
}
