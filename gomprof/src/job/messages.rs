//! Pairs each message's send with its receive.
//!
//! MPI delivers messages with the same ends and tag in order, so the nth of each belong together.
//! Two communicators may swap such messages, but the nth receive still follows the nth send.

use instr::Record;
use instr::event::Kind;
use rustc_hash::FxHashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Gives both ends of a message the same id, from the records of one rank in time order.
#[derive(Default)]
pub struct Numbering(FxHashMap<(bool, u64, u64), u64>);

impl Numbering {
    /// `record` is a [`Kind::MpiSend`] or a [`Kind::MpiReceive`] of `rank`.
    pub fn id(&mut self, rank: u32, record: &Record) -> u64 {
        let [peer, tag, ..] = record.fields;
        let is_send = record.kind == Kind::MpiSend;
        let count = self.0.entry((is_send, peer, tag)).or_default();
        *count += 1;
        let ends = if is_send {
            (rank.into(), peer)
        } else {
            (peer, rank.into())
        };
        let mut hasher = DefaultHasher::new();
        (ends, tag, *count).hash(&mut hasher);
        hasher.finish()
    }
}

#[derive(Clone, Copy)]
pub struct End {
    id: u64,
    nanoseconds: u64,
}

/// What a pass needs while it gathers [`Ends`].
#[derive(Default)]
pub struct Sample {
    numbering: Numbering,
    most: usize,
    /// Only ids with this many leading zeros are kept, so all ranks keep the same messages.
    zeros: u32,
}

/// One rank's ends of messages.
#[derive(Default)]
pub struct Ends<S = ()> {
    sample: S,
    /// Sends, then receives.
    kept: [Vec<End>; 2],
    pub counts: [u64; 2],
    pub sent_bytes: u64,
}

impl Ends<Sample> {
    pub fn new(most: usize) -> Self {
        Self {
            sample: Sample {
                most,
                ..Sample::default()
            },
            ..Self::default()
        }
    }

    pub fn add(&mut self, rank: u32, record: &Record) {
        let side = usize::from(record.kind == Kind::MpiReceive);
        self.counts[side] += 1;
        if side == 0 {
            self.sent_bytes = self.sent_bytes.saturating_add(record.fields[2]);
        }
        let (sample, nanoseconds) = (&mut self.sample, record.nanoseconds);
        let id = sample.numbering.id(rank, record);
        if id.leading_zeros() >= sample.zeros {
            self.kept[side].push(End { id, nanoseconds });
        }
        if self.kept[side].len() > sample.most {
            sample.zeros += 1;
            for kept in &mut self.kept {
                kept.retain(|end| end.id.leading_zeros() >= sample.zeros);
            }
        }
    }

    pub fn finish(mut self) -> Ends {
        self.kept.iter_mut().for_each(Vec::shrink_to_fit);
        Ends {
            sample: (),
            kept: self.kept,
            counts: self.counts,
            sent_bytes: self.sent_bytes,
        }
    }
}

/// One end of a message: an index among the job's traces, and a time in that trace.
pub type Point = (usize, u64);

/// The send and the receive of every message of which both were kept.
pub fn pair(ranks: &[&Ends]) -> Vec<[Point; 2]> {
    let side = |side: usize| {
        let all = ranks.iter().zip(0_u32..).flat_map(|(ends, index)| {
            let kept = ends.kept[side].iter();
            kept.map(move |end| (end.id, index, end.nanoseconds))
        });
        let mut all: Vec<_> = all.collect();
        all.sort_unstable_by_key(|end| end.0);
        all
    };
    let (sends, receives) = (side(0), side(1));
    let mut sends = sends.into_iter().peekable();
    let pairs = receives.into_iter().filter_map(|(id, to, received)| {
        while sends.next_if(|send| send.0 < id).is_some() {}
        let (_, from, sent) = sends.next_if(|send| send.0 == id)?;
        Some([(from as usize, sent), (to as usize, received)])
    });
    pairs.collect()
}
