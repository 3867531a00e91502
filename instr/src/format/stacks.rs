//! Call stacks as a tree: each node is a return address, under the node of its callers.

use super::{table, varint};

/// The node of a stack with no frames. Others count from 1.
pub const ROOT: u32 = 0;
/// In a node's address: the rest is no address, but the id of the stack that opened the region
/// which the thread works for.
pub const OPENER: u64 = 1 << 63;
const LINE: u64 = 1 << 62;
const SPAN: u64 = 1 << 61;
const ID_BITS: u32 = 48;
/// The file in the one position that stands for all of Python's import machinery.
pub const IMPORT_FILE: &str = "<frozen importlib>";

/// What stands in a stack for a line of Python, which a position with this address describes. It is
/// a hash of that, so all threads agree on it.
pub fn line_address(position: &[u8]) -> u64 {
    let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, position);
    LINE | hash >> (u64::BITS - ID_BITS) | 1
}

/// The outermost frame of a stack within the span with that name's id.
pub fn span_address(name: u32) -> u64 {
    SPAN | u64::from(name) << 1 | 1
}

/// An address that is not that of code. As with a return address, the one before it means the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scripted {
    /// With the address of its position.
    Line(u64),
    /// With its name's id.
    Span(u32),
}

impl Scripted {
    pub fn at(address: u64) -> Option<Self> {
        match address >> ID_BITS << ID_BITS {
            LINE => Some(Self::Line(address | 1)),
            SPAN => Some(Self::Span((address >> 1) as u32)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub parent: u32,
    pub address: u64,
}

/// The stack from which a region was opened, a lock taken or MPI called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Callers {
    /// As records give it.
    pub id: u64,
    pub node: u32,
    /// The code of [`Kind::Parallel`](crate::event::Kind::Parallel), `LockWait` or `Mpi`.
    pub kind: u8,
    /// The `site` or `caller` of its records.
    pub address: u64,
    /// When it was first seen.
    pub ticks: u64,
}

/// The sum of samples that have no record, since they came before a lane or after the limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleSum {
    pub node: u32,
    /// The instruction, or 0 if there was no room to keep it.
    pub address: u64,
    pub nanoseconds: u64,
}

/// Where Python's main thread was at a moment, having been off the CPU for most of the time before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocked {
    pub node: u32,
    pub ticks: u64,
    /// Off the CPU, since the last look at it.
    pub nanoseconds: u64,
}

/// A trace's stacks, or those that one chunk adds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stacks {
    /// How many nodes come before `nodes`.
    pub earlier_nodes: u32,
    pub nodes: Vec<Node>,
    pub callers: Vec<Callers>,
    /// Of a thread that had not called OpenMP yet.
    pub early: Vec<SampleSum>,
    /// Of the time past the limit.
    pub late: Vec<SampleSum>,
    pub blocked: Vec<Blocked>,
}

/// No writer makes so many rows of any table.
const MOST_ROWS: usize = 1 << 20;

impl Stacks {
    pub fn is_empty(&self) -> bool {
        let samples = self.early.len() + self.late.len() + self.blocked.len();
        self.nodes.len() + self.callers.len() + samples == 0
    }

    /// `None` for the root, and for a node that the trace has lost.
    pub fn node(&self, number: u32) -> Option<Node> {
        let node = self.nodes.get(number.checked_sub(1)? as usize)?;
        (node.parent < number).then_some(*node)
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        varint::push(out, self.earlier_nodes.into());
        table::push(
            out,
            self.nodes.iter().map(|it| [it.parent.into(), it.address]),
        );
        let callers = self.callers.iter();
        table::push(
            out,
            callers.map(|it| [it.id, it.node.into(), it.kind.into(), it.address, it.ticks]),
        );
        for sums in [&self.early, &self.late] {
            table::push(
                out,
                sums.iter()
                    .map(|it| [it.node.into(), it.address, it.nanoseconds]),
            );
        }
    }

    /// Follows [`Stacks::encode`] in a chunk of stacks. Totals have no such table.
    pub(crate) fn encode_blocked(&self, out: &mut Vec<u8>) {
        let rows = self.blocked.iter();
        table::push(
            out,
            rows.map(|it| [it.node.into(), it.ticks, it.nanoseconds]),
        );
    }

    pub(crate) fn decode_chunk(input: &mut &[u8]) -> Option<Self> {
        let stacks = Self::decode(input)?;
        let blocked = table::take(input, |[node, ticks, nanoseconds]| {
            Some(Blocked {
                node: node as u32,
                ticks,
                nanoseconds,
            })
        });
        Some(Self {
            blocked: blocked.unwrap_or_default(),
            ..stacks
        })
    }

    pub(crate) fn decode(input: &mut &[u8]) -> Option<Self> {
        let sum = |[node, address, nanoseconds]: [u64; 3]| {
            Some(SampleSum {
                node: node as u32,
                address,
                nanoseconds,
            })
        };
        Some(Self {
            earlier_nodes: varint::take(input)?.try_into().ok()?,
            nodes: table::take(input, |[parent, address]| {
                Some(Node {
                    parent: parent as u32,
                    address,
                })
            })?,
            callers: table::take(input, |[id, node, kind, address, ticks]| {
                Some(Callers {
                    id,
                    node: node as u32,
                    kind: kind as u8,
                    ticks,
                    address,
                })
            })?,
            early: table::take(input, sum)?,
            late: table::take(input, sum)?,
            blocked: Vec::new(),
        })
    }

    /// Adds a later chunk. The nodes of any that was lost between become stacks with no frames.
    pub(crate) fn append(&mut self, later: Self) {
        fn extend<T>(rows: &mut Vec<T>, more: Vec<T>) {
            rows.extend(more.into_iter().take(MOST_ROWS.saturating_sub(rows.len())));
        }
        let lost = Node {
            parent: u32::MAX,
            address: 0,
        };
        if (self.nodes.len()..MOST_ROWS).contains(&(later.earlier_nodes as usize)) {
            self.nodes.resize(later.earlier_nodes as usize, lost);
            extend(&mut self.nodes, later.nodes);
        }
        extend(&mut self.callers, later.callers);
        extend(&mut self.early, later.early);
        extend(&mut self.late, later.late);
        extend(&mut self.blocked, later.blocked);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_keep_their_numbers_after_a_lost_chunk() {
        let chunk = |earlier_nodes, address| {
            let nodes = vec![Node {
                parent: earlier_nodes,
                address,
            }];
            let mut bytes = Vec::new();
            Stacks {
                earlier_nodes,
                nodes,
                ..Stacks::default()
            }
            .encode(&mut bytes);
            Stacks::decode(&mut &bytes[..]).unwrap()
        };
        let mut stacks = chunk(0, 10);
        stacks.append(chunk(2, 30));
        let addresses = [0, 1, 2, 3, 4].map(|number| stacks.node(number).map(|it| it.address));
        assert_eq!(addresses, [None, Some(10), None, Some(30), None]);
    }
}
