//! The longest path to a point in the task graph.

use super::graph::{Graph, NodeId};
use crate::report::SiteId;
use smallvec::SmallVec;
use std::cell::RefCell;

/// A moment in a task, with times counted from its outermost team's last barrier.
#[derive(Clone, Default)]
pub struct Point {
    /// The work on the longest path that leads here.
    pub length: u64,
    /// The scheduling cost on that path.
    pub burden: u64,
    /// `length` by site.
    pub shares: SmallVec<[(SiteId, u64); 3]>,
    /// The path's last step, counted from 1, if steps are kept.
    pub step: u32,
    /// The node that ends here, if the graph is kept.
    pub node: Option<NodeId>,
}

impl Point {
    #[inline]
    pub fn extend(&mut self, site: SiteId, nanoseconds: u64) {
        self.length += nanoseconds;
        match self.shares.iter_mut().find(|(other, _)| *other == site) {
            Some((_, share)) => *share += nanoseconds,
            None => self.shares.push((site, nanoseconds)),
        }
    }

    /// Takes over the path to `other` if that is longer.
    #[inline]
    fn lengthen(&mut self, other: &Self) {
        if other.length > self.length {
            (self.length, self.burden, self.step) = (other.length, other.burden, other.step);
            self.shares = SmallVec::from_slice(&other.shares);
        }
    }

    /// Makes this a point that any number of others lead to, and `other` one of them.
    #[inline]
    pub fn gather(&mut self, other: &Self, graph: &mut Graph) {
        self.lengthen(other);
        if other.node.is_some() {
            self.node = self.node.or_else(|| graph.add_join());
            graph.add_edge(other.node, self.node);
        }
    }

    /// Moves on to the moment when `other` has been reached too.
    #[inline]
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
