//! A task's place in the graph, from its creation to its end.

use super::graph::{Graph, HANDOFF_NANOSECONDS};
use super::path::{Join, Point};
use crate::events::dependences::{Links, Siblings};
use crate::events::{EventKind, Frame};
use std::rc::Rc;

#[derive(Default)]
pub struct Task {
    pub id: u64,
    pub parent: u64,
    /// The team whose phase it is part of.
    pub root: usize,
    pub point: Point,
    /// Its cost since `point.node`, and how many threads could share that.
    pub unplaced: u64,
    unplaced_pieces: u64,
    /// How many threads could share the work that it is doing now.
    pub pieces: u64,
    is_new: bool,
    /// Its creator goes on only when it has ended.
    pub is_call: bool,
    children: Option<Rc<Join>>,
    /// Its parent's `children`.
    awaited_by: Option<Rc<Join>>,
    /// The innermost taskgroup, and those of its own around that.
    group: Option<Rc<Join>>,
    outer_groups: Vec<Option<Rc<Join>>>,
    pub links: Option<Box<Links<Join>>>,
    pub siblings: Option<Box<Siblings<Join>>>,
    /// The `id` field of its open taskwait.
    pub awaited_id: u64,

    // Only an implicit task has the rest.
    pub thread_num: usize,
    /// Its cost since the last barrier.
    pub placed: u64,
    pub is_at_barrier: bool,
    pub barriers_passed: u64,
    pub sharing: Option<Box<Sharing>>,
}

/// A thread's share of a loop, whose chunks are parallel to each other.
pub struct Sharing {
    start: Point,
    end: Point,
    /// The iterations that any chunk could be cut down to, if the trace shows larger ones.
    grain: Option<u64>,
    iterations: u64,
    recorded_chunks: u64,
    /// The work in chunks that have no event.
    folded_work: u64,
}

impl Sharing {
    pub fn new(start: &Point, grain: Option<u64>, iterations: u64) -> Self {
        Self {
            start: start.clone(),
            end: Point::default(),
            grain,
            iterations,
            recorded_chunks: 0,
            folded_work: 0,
        }
    }
}

impl Task {
    #[inline]
    pub fn work(&mut self, graph: &mut Graph, top: &Frame, length: u64, pieces: u64) {
        if top.kind == EventKind::Loop
            && let Some(sharing) = &mut self.sharing
        {
            sharing.folded_work += length;
            return;
        }
        if pieces != self.unplaced_pieces.max(1) {
            self.place(graph);
            self.unplaced_pieces = pieces;
            // The task takes its turn in the queue first, and only then do its pieces.
            if std::mem::take(&mut self.is_new) {
                self.point.node = graph.add(self.point.node, 0, 1, true);
            }
        }
        self.unplaced += length;
        let on_path = if pieces > 1 { length / pieces } else { length };
        self.point.extend(top.code, on_path);
    }

    /// Makes a node of its cost since the last.
    #[inline]
    pub fn place(&mut self, graph: &mut Graph) {
        if self.unplaced > 0 {
            let (cost, pieces) = (std::mem::take(&mut self.unplaced), self.unplaced_pieces);
            let is_new = std::mem::take(&mut self.is_new);
            self.point.node = graph.add(self.point.node, cost, pieces, is_new);
            self.placed += cost;
        }
    }

    #[inline]
    pub fn beget(&mut self, child: &mut Self) {
        child.point = self.point.clone();
        child.group = self.group.clone();
        if child.is_call {
            return;
        }
        child.is_new = true;
        child.point.burden += HANDOFF_NANOSECONDS;
        // A piece of a taskloop creates its own siblings.
        let is_sibling = child.parent == self.parent && child.parent != self.id && self.parent != 0;
        child.awaited_by = match is_sibling {
            true => self.awaited_by.clone(),
            false => Some(self.children.get_or_insert_default().clone()),
        };
    }

    #[inline]
    pub fn tell_waiters(&mut self, graph: &mut Graph) {
        let sets = self.links.iter().flat_map(|links| &links.member_of);
        for join in self.awaited_by.iter().chain(&self.group).chain(sets) {
            join.point.borrow_mut().gather(&self.point, graph);
        }
    }

    #[inline]
    pub fn wait_for_children(&mut self, graph: &mut Graph) {
        if let Some(children) = self.children.take() {
            self.point.wait_for(&children.point.borrow(), graph);
        }
        self.siblings = None;
    }

    /// Whatever it creates afterwards follows the wait, so the sets that the wait is in stay empty.
    pub fn wait_for_links(&mut self, links: &Links<Join>, graph: &mut Graph) {
        for set in &links.follows {
            self.point.wait_for(&set.point.borrow(), graph);
        }
    }

    pub fn begin_group(&mut self) {
        let outer = self.group.replace(Rc::default());
        self.outer_groups.push(outer);
    }

    pub fn end_group(&mut self, graph: &mut Graph) {
        if let Some(outer) = self.outer_groups.pop()
            && let Some(group) = std::mem::replace(&mut self.group, outer)
        {
            self.point.wait_for(&group.point.borrow(), graph);
        }
    }

    pub fn pass_barrier(&mut self, released: &Point, closes_region: bool) {
        self.point = released.clone();
        (self.children, self.siblings, self.is_at_barrier) = (None, None, closes_region);
        for group in self.outer_groups.iter().chain([&self.group]).flatten() {
            group.point.take();
        }
    }

    pub fn begin_chunk(&mut self, iterations: u64) {
        if let Some(sharing) = &mut self.sharing {
            sharing.recorded_chunks += 1;
            self.pieces = sharing.grain.map_or(1, |grain| iterations / grain).max(1);
            self.is_new = true;
        }
    }

    /// The end of a chunk, or of a loop in which this thread had `chunks`.
    pub fn end_sharing(&mut self, graph: &mut Graph, frame: &Frame, chunks: u64) {
        let Some(sharing) = &mut self.sharing else {
            return;
        };
        self.pieces = 1;
        if frame.kind == EventKind::Loop {
            let pieces = match (
                chunks.saturating_sub(sharing.recorded_chunks),
                sharing.grain,
            ) {
                (_, Some(grain)) => sharing.iterations / grain,
                (0, None) => chunks,
                (folded, None) => folded,
            };
            let (work, pieces) = (sharing.folded_work, pieces.max(1));
            self.point.extend(frame.code, work / pieces);
            self.point.node = graph.add(self.point.node, work, pieces, false);
            self.point.wait_for(&sharing.end, graph);
            self.sharing = None;
        } else {
            sharing.end.gather(&self.point, graph);
            self.point = sharing.start.clone();
        }
    }
}
