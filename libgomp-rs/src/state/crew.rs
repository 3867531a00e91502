//! The workers that a thread keeps for the regions that it opens.
//!
//! A crew stays with its leader, so thread `n` of one region is thread `n` of the next, with the
//! same `threadprivate` values. Teams of any size are drawn from its front.

use super::float_mode::Join;
use super::team::{Inbox, Team};
use crate::settings::affinity::Facts;
use crate::sync::parker::Parker;
use crate::sync::spin_lock::SpinLock;
use host_process::uncancellable::Uncancellable;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// Teams kept for a leader whose regions differ in size.
const TEAMS_KEPT: usize = 16;

/// A thread that the runtime has started.
pub struct Worker {
    pub inbox: Arc<Inbox>,
    pub handle: libc::pthread_t,
}

/// Whether a thread that ends its workers stays until they are gone.
#[derive(Clone, Copy)]
pub enum Parting {
    Join,
    /// Their thread-local destructors may wait for a thread that waits for this one.
    Detach,
}

/// Ends `workers`, none of which is at work.
fn dismiss(workers: Vec<Worker>, parting: Parting) {
    let _uncancellable = Uncancellable::new();
    for worker in &workers {
        if let Parting::Detach = parting {
            // SAFETY: the thread is joinable, and this is its only handle. It cannot end yet,
            // which matters because glibc may read its stack after marking it as detached.
            unsafe { libc::pthread_detach(worker.handle) };
        }
        // SAFETY: it read its last order before it arrived at that region's join.
        unsafe { worker.inbox.post(None) };
    }
    if let Parting::Join = parting {
        for worker in workers {
            // SAFETY: the thread is joinable, and this was its only handle.
            unsafe { libc::pthread_join(worker.handle, std::ptr::null_mut()) };
        }
    }
}

/// It changes hands at each region, so it is one word.
#[derive(Default)]
pub struct Crew(Box<Roster>);

impl Deref for Crew {
    type Target = Roster;

    fn deref(&self) -> &Roster {
        &self.0
    }
}

impl DerefMut for Crew {
    fn deref_mut(&mut self) -> &mut Roster {
        &mut self.0
    }
}

#[derive(Default)]
pub struct Roster {
    pub workers: Vec<Worker>,
    /// The most recently used last.
    teams: Vec<Arc<Team>>,
    pub last_join: Option<Join>,
    /// What `OMP_DISPLAY_AFFINITY` last showed of each thread.
    pub displayed_affinity: Vec<Facts>,
}

impl Crew {
    /// A team of the leader and the first `size - 1` workers. [`Crew::keep`] takes it back.
    #[inline]
    pub fn team(&mut self, leader: &'static Parker, size: u32) -> Arc<Team> {
        if let Some(index) = self.teams.iter().rposition(|team| team.size() == size) {
            return self.teams.remove(index);
        }
        let workers = &self.workers[..size as usize - 1];
        Team::new(leader, workers.iter().map(|worker| worker.inbox.clone()))
    }

    #[inline]
    pub fn keep(&mut self, team: Arc<Team>) {
        if self.teams.len() == TEAMS_KEPT {
            self.teams.remove(0);
        }
        if team.is_reusable() {
            self.teams.push(team);
        }
    }

    pub fn dismiss(self, parting: Parting) {
        dismiss(self.0.workers, parting);
    }
}

/// Workers that belong to no crew, shared by all the threads under one thread of the program.
#[derive(Default)]
pub struct Pool(SpinLock<Vec<Worker>>);

impl Pool {
    pub fn take(&self) -> Option<Worker> {
        self.0.with(Vec::pop)
    }

    pub fn absorb(&self, mut crew: Crew) {
        self.0
            .with(|idle| idle.extend(crew.workers.drain(..).rev()));
    }

    pub fn dismiss_all(&self, parting: Parting) {
        dismiss(self.0.with(std::mem::take), parting);
    }
}
