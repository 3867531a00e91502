//! The real gate on loom, which fails a model on a deadlock or a data race.

use super::*;
use loom::cell::UnsafeCell;
use loom::sync::{Condvar, Mutex, atomic};
use loom::thread;
use std::cell::Cell;
use std::rc::Rc;

#[derive(Default)]
struct Futex {
    word: atomic::AtomicU32,
    kernel: Mutex<()>,
    sleepers: Condvar,
    /// Whether every wait times out at once. Otherwise none does.
    is_late: Cell<bool>,
    timeouts: Cell<u32>,
}

impl Word for Futex {
    #[track_caller]
    fn load(&self, order: Ordering) -> u32 {
        self.word.load(weaken::ordering(order))
    }

    #[track_caller]
    fn change(&self, order: Ordering, change: impl FnMut(u32) -> Option<u32>) -> Result<u32, u32> {
        (self.word).fetch_update(weaken::ordering(order), Relaxed, change)
    }

    fn sleep(&self, seen: u32, _: Instant) -> bool {
        if self.is_late.get() {
            self.timeouts.update(|count| count + 1);
            thread::yield_now();
            return false;
        }
        let kernel = self.kernel.lock().unwrap();
        if self.word.load(Relaxed) == seen {
            drop(self.sleepers.wait(kernel));
        }
        true
    }

    fn wake_all(&self) {
        let _kernel = self.kernel.lock().unwrap();
        self.sleepers.notify_all();
    }
}

struct Shared {
    gate: Gate<Futex>,
    /// A thread inside changes it and a fork copies it, so an overlap is a data race.
    memory: UnsafeCell<()>,
}

impl Shared {
    fn new(is_late: bool) -> Self {
        let futex = Futex::default();
        futex.is_late.set(is_late);
        Self {
            gate: Gate::new(futex),
            memory: UnsafeCell::new(()),
        }
    }

    fn enter(&self) -> Epoch {
        self.gate.enter(|| false)
    }

    /// Reading stands for a change, since threads that are inside may overlap each other.
    fn change_and_leave(&self, epoch: Epoch) {
        self.memory.with(|_| ());
        self.gate.leave(epoch);
    }

    fn fork(&self) {
        assert!(self.gate.close());
        self.memory.with_mut(|_| ());
        self.gate.open();
    }

    fn timeouts(&self) -> u32 {
        self.gate.0.timeouts.get()
    }
}

/// Runs each body on a thread of its own, after which the gate must be open and empty.
fn check(is_late: bool, bodies: &'static [fn(&Shared)]) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(move || {
        let shared = Rc::new(Shared::new(is_late));
        let spawn = |body: &'static fn(&Shared)| {
            let shared = shared.clone();
            thread::spawn(move || body(&shared))
        };
        let others: Vec<_> = bodies[1..].iter().map(spawn).collect();
        bodies[0](&shared);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!(shared.gate.0.word.load(Relaxed) & !EPOCH, 0);
    });
}

fn visit(shared: &Shared) {
    shared.change_and_leave(shared.enter());
}

#[test]
fn a_fork_overlaps_no_thread_that_nests() {
    fn nest(shared: &Shared) {
        let outer = shared.enter();
        visit(shared);
        shared.change_and_leave(outer);
    }
    check(false, &[nest, Shared::fork]);
}

#[test]
fn a_fork_overlaps_no_thread_that_only_tries() {
    fn try_twice(shared: &Shared) {
        for _ in 0..2 {
            if let Some(epoch) = shared.gate.try_enter() {
                shared.change_and_leave(epoch);
            }
        }
    }
    check(false, &[try_twice, Shared::fork]);
}

#[test]
fn forks_take_turns() {
    check(false, &[visit, Shared::fork, Shared::fork]);
}

#[test]
fn giving_up_leaves_the_gate_open() {
    fn pass(shared: &Shared) {
        shared.gate.leave(shared.enter());
    }
    fn fork(shared: &Shared) {
        if shared.gate.close() {
            shared.gate.open();
        }
    }
    check(true, &[pass, fork, fork]);
}

#[test]
fn only_one_fork_waits_for_a_stuck_thread() {
    fn run(shared: &Shared) {
        let stuck = shared.enter();
        shared.fork();
        shared.fork();
        assert_eq!(shared.timeouts(), 1);
        // When it does leave, it must not take another's place in the count.
        let other = shared.enter();
        shared.gate.leave(stuck);
        shared.fork();
        assert_eq!(shared.timeouts(), 2);
        shared.gate.leave(other);
    }
    check(true, &[run]);
}

#[test]
fn only_one_thread_waits_for_a_stuck_fork_and_never_its_own() {
    fn run(shared: &Shared) {
        assert!(shared.gate.close());
        shared.gate.leave(shared.gate.enter(|| true));
        assert_eq!(shared.timeouts(), 0);
        visit(shared);
        visit(shared);
        assert_eq!(shared.timeouts(), 1);
        assert!(shared.gate.try_enter().is_none());
        shared.gate.open();
    }
    check(true, &[run]);
}

#[test]
fn a_child_forgets_the_threads_that_were_waiting() {
    fn run(shared: &Shared) {
        assert!(shared.gate.close());
        let _lost = shared.enter();
        shared.gate.renew();
    }
    check(true, &[run]);
}
