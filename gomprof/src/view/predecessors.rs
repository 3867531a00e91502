//! Names the tasks that each task depended on.

use crate::events::dependences::{Links, Siblings};
use instr::event::DependenceKind;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// A task that follows more readers of one address than this is shown after the first of them.
const MOST_MEMBERS: usize = 1000;

type Members = RefCell<Vec<u64>>;

#[derive(Default)]
pub struct Predecessors {
    by_parent: FxHashMap<u64, Siblings<Members>>,
    unfinished: FxHashMap<u64, Links<Members>>,
}

impl Predecessors {
    /// Adds one `depend` item of `task`.
    pub fn add(&mut self, parent: u64, task: u64, address: u64, kind: DependenceKind) {
        let links = self.unfinished.entry(task).or_default();
        let known = links.member_of.len();
        let siblings = self.by_parent.entry(parent).or_default();
        siblings.add(address, kind, links);
        for set in &links.member_of[known..] {
            let mut members = set.borrow_mut();
            if members.len() < MOST_MEMBERS {
                members.push(task);
            }
        }
    }

    /// Forgets a task that has finished, and gives its predecessors.
    #[inline]
    pub fn finish(&mut self, task: u64) -> Vec<u64> {
        let mut predecessors = Vec::new();
        if !self.by_parent.is_empty() {
            self.by_parent.remove(&task);
        }
        if !self.unfinished.is_empty()
            && let Some(links) = self.unfinished.remove(&task)
        {
            for set in links.follows {
                predecessors.extend_from_slice(&set.borrow());
            }
            predecessors.sort_unstable();
            predecessors.dedup();
        }
        predecessors
    }
}
