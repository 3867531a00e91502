//! A thread's private tasks, and their way to a thief that asks for them or takes them by force.

use crate::biased::{BiasedLock, Request};
use crate::primitive::HAS_MEMBARRIER;
use crate::support::{check, team};
use std::sync::Mutex;

/// Where each task has gone. The tallies are no atomics of loom's, so they order nothing.
struct Owner {
    private: BiasedLock<Vec<u32>>,
    published: Mutex<Vec<u32>>,
    run: Mutex<Vec<u32>>,
}

impl Owner {
    fn new(has_membarrier: bool) -> Self {
        HAS_MEMBARRIER.set(has_membarrier);
        Self {
            private: BiasedLock::new(Vec::new()),
            published: Mutex::default(),
            run: Mutex::default(),
        }
    }

    fn publish(&self) -> impl FnMut(&mut Vec<u32>) {
        |tasks| self.published.lock().unwrap().append(tasks)
    }

    /// As the runtime does it: the short way first.
    fn with<R>(&self, access: impl Fn(&mut Vec<u32>) -> R) -> R {
        // SAFETY: only thread 0 calls this.
        unsafe {
            let quickly = self.private.try_with(&access);
            quickly.unwrap_or_else(|| self.private.with(self.publish(), &access))
        }
    }

    fn offer(&self, task: u32) {
        self.withdraw();
        self.with(|tasks| tasks.push(task));
        // SAFETY: only thread 0 calls this, and it has just withdrawn.
        unsafe { self.private.offer(!HAS_MEMBARRIER.get()) };
    }

    fn withdraw(&self) {
        // SAFETY: only thread 0 calls this.
        unsafe { self.private.withdraw(self.publish()) };
    }

    fn run_newest(&self) {
        let task = self.with(Vec::pop);
        self.run.lock().unwrap().extend(task);
    }

    fn force(&self) {
        if let Some(request) = self.private.request() {
            Request::enforce(&[request], self.publish());
        }
    }

    fn assert_each_went_once(&self, tasks: u32) {
        let mut all = self.with(|tasks| tasks.clone());
        all.extend(self.run.lock().unwrap().iter());
        all.extend(self.published.lock().unwrap().iter());
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..tasks));
    }
}

#[test]
fn a_task_is_run_by_its_owner_or_published_but_not_both() {
    for has_membarrier in [true, false] {
        check(3, move || {
            let owner = Owner::new(has_membarrier);
            owner.offer(0);
            let owner = team(2, owner, |owner, thread| match thread {
                0 => {
                    owner.with(|tasks| tasks.push(1));
                    owner.run_newest();
                    owner.run_newest();
                }
                _ => owner.force(),
            });
            owner.assert_each_went_once(2);
        });
    }
}

#[test]
fn a_blocked_owner_loses_its_tasks_to_one_of_two_thieves() {
    check(2, || {
        let owner = Owner::new(true);
        owner.offer(0);
        let owner = team(3, owner, |owner, thread| match thread {
            0 => {}
            _ => owner.force(),
        });
        assert_eq!(*owner.published.lock().unwrap(), [0]);
    });
}

#[test]
fn a_slow_thief_does_not_mistake_a_later_offer_for_the_one_that_it_fenced() {
    check(3, || {
        let owner = Owner::new(true);
        owner.offer(0);
        let owner = team(2, owner, |owner, thread| match thread {
            0 => {
                owner.offer(1);
                // As another thief would, in the middle of a use.
                owner.with(|tasks| {
                    owner.private.request();
                    tasks.push(2);
                });
            }
            _ => owner.force(),
        });
        owner.assert_each_went_once(3);
    });
}

#[test]
fn a_thief_sees_what_the_owner_did_before_its_offer() {
    check(3, || {
        let owner = team(2, Owner::new(true), |owner, thread| match thread {
            0 => {
                owner.offer(0);
                owner.withdraw();
                owner.with(|tasks| tasks.push(1));
            }
            _ => owner.force(),
        });
        owner.assert_each_went_once(2);
    });
}

/// Handing over is no use of the lock, so only the next offer can make it visible.
#[test]
fn a_thief_sees_what_the_owner_did_as_it_withdrew() {
    check(3, || {
        let owner = Owner::new(true);
        owner.offer(0);
        let owner = team(2, owner, |owner, thread| match thread {
            0 => {
                owner.withdraw();
                // SAFETY: this is thread 0, which has just withdrawn.
                unsafe { owner.private.offer(false) };
            }
            _ => owner.force(),
        });
        owner.assert_each_went_once(1);
    });
}
