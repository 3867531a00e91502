//! A task's place in the graph, from its creation to its end.

use super::graph::{Graph, HANDOFF_NANOSECONDS};
use super::path::{Join, Point};
use crate::events::dependences::{Links, Siblings};
use crate::report::SiteId;
use std::rc::Rc;

/// A record is used again: [`Task::finish`] lets go of what it shares, and [`Task::beget`] sets
/// the rest.
#[derive(Default)]
pub struct Task {
    pub id: u64,
    parent: u64,
    pub team: usize,
    /// The outermost team, whose phase it is part of.
    pub root: usize,
    pub point: Point,
    /// Its cost since `point.node`, and how many threads could share that.
    pub unplaced: u64,
    unplaced_pieces: u64,
    /// For an implicit task, its cost from the last barrier to `point.node`.
    pub placed: u64,
    /// How many threads could share the work that it is doing now.
    pub pieces: u64,
    is_new: bool,
    /// Its creator goes on only when it has ended.
    pub is_call: bool,
    pub is_at_barrier: bool,
    /// The end of its children since its last taskwait.
    children: Rc<Join>,
    /// Its parent's `children`.
    awaited_by: Option<Rc<Join>>,
    /// The innermost taskgroup.
    group: Option<Rc<Join>>,
    pub links: Option<Box<Links<Join>>>,
    extras: Option<Box<Extras>>,
}

/// What few tasks need.
#[derive(Default)]
pub struct Extras {
    /// Those around the taskgroups that it has opened.
    outer_groups: Vec<Option<Rc<Join>>>,
    pub siblings: Siblings<Join>,
    /// The id of the dependences that it is waiting for.
    pub awaited_id: u64,
    pub thread_num: usize,
    pub barriers_passed: u64,
    sharing: Sharing,
}

/// A thread's share of a loop, whose chunks are parallel to each other.
#[derive(Default)]
struct Sharing {
    start: Point,
    end: Point,
    grain: u64,
    iterations: u64,
    recorded_chunks: u64,
    /// The work in chunks that have no event.
    folded_work: u64,
}

impl Task {
    pub fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    #[inline(always)]
    pub fn work(&mut self, graph: &mut Graph, code: SiteId, length: u64, pieces: u64) {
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
        self.point.extend(code, on_path);
    }

    pub fn work_in_folded_chunk(&mut self, length: u64) {
        self.extras().sharing.folded_work += length;
    }

    /// Makes a node of its cost since the last.
    #[inline(always)]
    pub fn place(&mut self, graph: &mut Graph) {
        if self.unplaced > 0 {
            let (cost, pieces) = (std::mem::take(&mut self.unplaced), self.unplaced_pieces);
            let is_new = std::mem::take(&mut self.is_new);
            self.point.node = graph.add(self.point.node, cost, pieces, is_new);
            self.placed += cost;
        }
    }

    #[inline(always)]
    pub fn beget(&mut self, child: &mut Self, [id, parent]: [u64; 2], is_call: bool) {
        (child.id, child.parent, child.team, child.root) = (id, parent, self.team, self.root);
        (child.pieces, child.unplaced_pieces, child.placed) = (1, 1, 0);
        (child.is_call, child.is_new, child.is_at_barrier) = (is_call, !is_call, false);
        child.point.clone_from(&self.point);
        child.group.clone_from(&self.group);
        if is_call {
            return;
        }
        child.point.burden += HANDOFF_NANOSECONDS;
        // A piece of a taskloop creates its own siblings.
        child.awaited_by = match parent == self.parent && parent != self.id && parent != 0 {
            true => self.awaited_by.clone(),
            false => Some(self.children.clone()),
        };
    }

    /// Tells all that wait for it where it has ended.
    #[inline(always)]
    pub fn finish(&mut self, graph: &mut Graph) {
        self.place(graph);
        if let Some(siblings) = self.awaited_by.take() {
            siblings.add(&self.point, graph);
        }
        if let Some(group) = self.group.take() {
            group.add(&self.point, graph);
        }
        if let Some(links) = self.links.take() {
            links
                .member_of
                .iter()
                .for_each(|set| set.add(&self.point, graph));
        }
        self.forget_children();
        self.extras = None;
    }

    #[inline(always)]
    fn forget_children(&mut self) {
        match Rc::get_mut(&mut self.children) {
            Some(children) => children.point.get_mut().clear(),
            None => self.children = Rc::default(),
        }
        if let Some(extras) = &mut self.extras {
            extras.siblings = Siblings::default();
        }
    }

    #[inline(always)]
    pub fn wait_for_children(&mut self, graph: &mut Graph) {
        self.point.wait_for(&self.children.point.borrow(), graph);
        self.forget_children();
    }

    pub fn begin_group(&mut self) {
        let outer = self.group.replace(Rc::default());
        self.extras().outer_groups.push(outer);
    }

    pub fn end_group(&mut self, graph: &mut Graph) {
        if let Some(outer) = self.extras().outer_groups.pop()
            && let Some(group) = std::mem::replace(&mut self.group, outer)
        {
            self.point.wait_for(&group.point.borrow(), graph);
        }
    }

    pub fn pass_barrier(&mut self, released: &Point, closes_region: bool) {
        self.point.clone_from(released);
        self.is_at_barrier = closes_region;
        self.forget_children();
        let outer = self.extras.iter().flat_map(|extras| &extras.outer_groups);
        for group in outer.chain([&self.group]).flatten() {
            group.point.take();
        }
    }

    pub fn begin_loop(&mut self, graph: &mut Graph, grain: u64, iterations: u64) {
        self.place(graph);
        self.extras().sharing = Sharing {
            start: self.point.clone(),
            grain,
            iterations,
            ..Sharing::default()
        };
    }

    pub fn begin_chunk(&mut self, graph: &mut Graph, iterations: u64) {
        self.place(graph);
        let sharing = &mut self.extras().sharing;
        sharing.recorded_chunks += 1;
        self.pieces = iterations.checked_div(sharing.grain).unwrap_or(1).max(1);
        self.is_new = true;
    }

    pub fn end_chunk(&mut self, graph: &mut Graph) {
        self.place(graph);
        let sharing = &mut self.extras.get_or_insert_default().sharing;
        sharing.end.gather(&self.point, graph);
        self.point.clone_from(&sharing.start);
        (self.pieces, self.is_new) = (1, false);
    }

    /// `chunks` is this thread's count, folded or not.
    pub fn end_loop(&mut self, graph: &mut Graph, site: SiteId, chunks: u64) {
        self.place(graph);
        let sharing = std::mem::take(&mut self.extras().sharing);
        let pieces = match chunks.saturating_sub(sharing.recorded_chunks) {
            _ if sharing.grain > 0 => sharing.iterations / sharing.grain,
            0 => chunks,
            folded => folded,
        };
        let (work, pieces) = (sharing.folded_work, pieces.max(1));
        self.point.extend(site, work / pieces);
        self.point.node = graph.add(self.point.node, work, pieces, false);
        self.point.wait_for(&sharing.end, graph);
    }
}
