//! The task graph between two barriers, and its schedule on any number of threads.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::num::NonZeroU32;

/// What it takes for a new task to reach another thread.
pub const HANDOFF_NANOSECONDS: u64 = 1_000;

/// A divisible node is scheduled in at most this many pieces for each thread.
const PIECES_PER_THREAD: u64 = 4;

pub type NodeId = NonZeroU32;

#[derive(Clone, Copy, Default)]
struct Node {
    cost: u64,
    /// How many threads could share it.
    pieces: u64,
    /// It is the start of a task, and so goes to the back of the queue.
    starts_task: bool,
}

/// Keeps nodes until it has too many, and then none.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<(u32, u32)>,
    /// The weight that may yet be added; a node weighs what it costs to schedule.
    room: u64,
    pub weight: u64,
}

impl Graph {
    pub fn reset(&mut self, room: u64) {
        self.nodes.clear();
        self.edges.clear();
        (self.room, self.weight) = (room, 0);
    }

    pub fn is_whole(&self) -> bool {
        self.weight <= self.room
    }

    #[inline(never)]
    fn push(&mut self, after: Option<NodeId>, node: Node) -> Option<NodeId> {
        self.nodes.push(node);
        let id = NodeId::new(self.nodes.len() as u32);
        self.add_edge(after, id);
        id
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        after: Option<NodeId>,
        cost: u64,
        pieces: u64,
        starts_task: bool,
    ) -> Option<NodeId> {
        let pieces = pieces.max(1);
        self.weight += pieces.min(256);
        let node = Node {
            cost,
            pieces,
            starts_task,
        };
        self.is_whole().then(|| self.push(after, node))?
    }

    #[inline]
    pub fn add_join(&mut self) -> Option<NodeId> {
        let weight = self.weight;
        let node = self.add(None, 0, 1, false);
        // So that a graph weighs the same whether or not it is kept.
        self.weight = weight;
        node
    }

    #[inline]
    pub fn add_edge(&mut self, from: Option<NodeId>, to: Option<NodeId>) {
        // After a cancellation or a lost chunk, a point may be left from an earlier graph.
        if let (Some(from), Some(to)) = (from, to)
            && self.is_whole()
            && from.max(to).get() as usize <= self.nodes.len()
        {
            self.edges.push((from.get() - 1, to.get() - 1));
        }
    }

    /// The time that a greedy scheduler takes on each number of threads.
    pub fn schedule(&mut self, thread_counts: &[u32]) -> Vec<f64> {
        self.edges.sort_unstable();
        let mut first_edge = vec![0; self.nodes.len() + 1];
        let mut waits = vec![0; self.nodes.len()];
        for &(from, to) in &self.edges {
            first_edge[from as usize + 1] += 1;
            waits[to as usize] += 1;
        }
        for node in 0..self.nodes.len() {
            first_edge[node + 1] += first_edge[node];
        }
        let run = |&threads: &u32| {
            let schedule = Schedule {
                graph: self,
                first_edge: &first_edge,
                waits: waits.clone(),
                threads: threads.into(),
                ready: VecDeque::new(),
            };
            schedule.run() as f64
        };
        thread_counts.iter().map(run).collect()
    }
}

struct Schedule<'a> {
    graph: &'a Graph,
    first_edge: &'a [usize],
    /// For each node its unfinished predecessors, and once it is ready its unfinished pieces.
    waits: Vec<u64>,
    threads: u64,
    /// Pieces, as a node and a cost.
    ready: VecDeque<(u32, u64)>,
}

impl Schedule<'_> {
    fn run(mut self) -> u64 {
        let roots: Vec<_> = (0..).zip(&self.waits).filter(|(_, it)| **it == 0).collect();
        let roots: Vec<u32> = roots.into_iter().map(|(node, _)| node).collect();
        roots.into_iter().rev().for_each(|node| self.release(node));
        let mut running = BinaryHeap::new();
        let mut now = 0;
        loop {
            while (running.len() as u64) < self.threads
                && let Some((node, cost)) = self.ready.pop_front()
            {
                running.push(Reverse((now + cost, node)));
            }
            let Some(Reverse((end, node))) = running.pop() else {
                return now;
            };
            now = end;
            self.waits[node as usize] -= 1;
            if self.waits[node as usize] > 0 {
                continue;
            }
            for edge in self.first_edge[node as usize]..self.first_edge[node as usize + 1] {
                let next = self.graph.edges[edge].1;
                self.waits[next as usize] -= 1;
                if self.waits[next as usize] == 0 {
                    self.release(next);
                }
            }
        }
    }

    fn release(&mut self, id: u32) {
        let node = self.graph.nodes[id as usize];
        let pieces = node.pieces.min(self.threads * PIECES_PER_THREAD);
        self.waits[id as usize] = pieces;
        let handoff = match node.starts_task && self.threads > 1 && self.ready.is_empty() {
            true => HANDOFF_NANOSECONDS,
            false => 0,
        };
        for _ in 0..pieces {
            let piece = (id, node.cost / pieces + handoff);
            match node.starts_task || pieces > 1 {
                true => self.ready.push_back(piece),
                false => self.ready.push_front(piece),
            }
        }
    }
}
