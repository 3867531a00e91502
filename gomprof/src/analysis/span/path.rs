//! The longest path to a point in the task graph.

use super::graph::{Graph, NodeId};
use crate::analysis::tally::add_to_list;
use crate::report::SiteId;
use std::cell::RefCell;
use std::rc::Rc;

/// A stretch of one lane's time on the critical path, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathStep {
    pub lane: usize,
    pub start: u64,
    pub end: u64,
}

/// A path's length by site. Few paths cross many sites, so a copy is nearly always a plain one.
#[derive(Clone, Default)]
pub struct Shares {
    /// The latest sites, with the newest first.
    sites: [SiteId; 3],
    lengths: [u64; 3],
    earlier: Option<Rc<Vec<(SiteId, u64)>>>,
}

impl Shares {
    #[inline(always)]
    fn add(&mut self, site: SiteId, nanoseconds: u64) {
        let at = self.sites.iter().position(|&other| other == site);
        let at = at.unwrap_or_else(|| self.make_room(site));
        self.lengths[at] += nanoseconds;
    }

    fn make_room(&mut self, site: SiteId) -> usize {
        self.sites.rotate_right(1);
        self.lengths.rotate_right(1);
        let oldest = std::mem::replace(&mut self.sites[0], site);
        let length = std::mem::take(&mut self.lengths[0]);
        if length > 0 {
            add_to_list(
                Rc::make_mut(self.earlier.get_or_insert_default()),
                oldest,
                length,
            );
        }
        0
    }

    /// A site may come twice.
    pub fn iter(&self) -> impl Iterator<Item = (SiteId, u64)> {
        let earlier = self.earlier.iter().flat_map(|list| list.iter().copied());
        self.sites.into_iter().zip(self.lengths).chain(earlier)
    }
}

/// A moment in a task, with times counted from its outermost team's last barrier.
#[derive(Clone, Default)]
pub struct Point {
    /// The work on the longest path that leads here.
    pub length: u64,
    /// The scheduling cost on that path.
    pub burden: u64,
    /// `length` by site.
    pub shares: Shares,
    /// The path's last step, counted from 1, if steps are kept.
    pub step: u32,
    /// The node that ends here, if the graph is kept.
    pub node: Option<NodeId>,
}

impl Point {
    #[inline(always)]
    pub fn extend(&mut self, site: SiteId, nanoseconds: u64) {
        self.length += nanoseconds;
        self.shares.add(site, nanoseconds);
    }

    /// Makes it a point that nothing leads to yet. Its shares go with the first path that does.
    #[inline(always)]
    pub fn clear(&mut self) {
        (self.length, self.burden, self.node) = (0, 0, None);
    }

    /// Takes over the path to `other` if that is longer.
    #[inline(always)]
    fn lengthen(&mut self, other: &Self) {
        if other.length > self.length {
            (self.length, self.burden, self.step) = (other.length, other.burden, other.step);
            self.shares = other.shares.clone();
        }
    }

    /// Makes this a point that any number of others lead to, and `other` one of them.
    #[inline(always)]
    pub fn gather(&mut self, other: &Self, graph: &mut Graph) {
        self.lengthen(other);
        if other.node.is_some() {
            self.node = self.node.or_else(|| graph.add_join());
            graph.add_edge(other.node, self.node);
        }
    }

    /// Moves on to the moment when `other` has been reached too.
    #[inline(always)]
    pub fn wait_for(&mut self, other: &Self, graph: &mut Graph) {
        self.lengthen(other);
        if other.node.is_some() {
            let join = graph.add_join();
            graph.add_edge(self.node, join);
            graph.add_edge(other.node, join);
            self.node = join;
        }
    }
}

/// The end of a set of tasks: a task's children, a taskgroup, or the readers of an address.
#[derive(Default)]
pub struct Join {
    pub point: RefCell<Point>,
    /// The site of its latest member.
    pub site: std::cell::Cell<SiteId>,
}

impl Join {
    #[inline(always)]
    pub fn add(&self, member: &Point, graph: &mut Graph) {
        self.point.borrow_mut().gather(member, graph);
    }
}
