//! What a thread puts in its ring of stacks: the frames of each, and then what it is the stack of.

use super::frames::MOST_FRAMES;
use crate::event::MAX_FIELDS;
use crate::format::records::Tag;
use crate::ring::{MAX_RECORD_WORDS, Ring};

/// 64 KiB: the samples of a second, if they have 20 frames.
pub const WORDS: usize = 1 << 13;
const LONGEST_WORDS: u64 = (MOST_FRAMES / MAX_FIELDS + 1) as u64 * MAX_RECORD_WORDS;

pub type StackRing = Ring<WORDS>;

/// Return addresses, innermost first, and padded with zeroes.
pub const FRAMES: Tag = Tag(0);
/// `[opener, address, nanoseconds]`
pub const SAMPLE: Tag = Tag(1);
/// `[opener, address, id, kind]`
pub const CALLERS: Tag = Tag(2);
/// A part of the position of a line of Python, padded with zeroes.
pub const TEXT: Tag = Tag(3);
/// `[address, the bytes in its position]`
pub const LINE: Tag = Tag(4);

/// For the ring's owner. Returns false if there is no room.
pub fn send(ring: &StackRing, frames: &[u64], ticks: u64, tag: Tag, fields: [u64; 4]) -> bool {
    if ring.room() < LONGEST_WORDS {
        return false;
    }
    for part in frames.chunks(MAX_FIELDS) {
        let padded: [u64; MAX_FIELDS] = std::array::from_fn(|at| *part.get(at).unwrap_or(&0));
        ring.push(0, FRAMES, padded);
    }
    ring.push(ticks, tag, fields);
    true
}

/// The same for a line of Python, which goes before the first stack that has it.
pub fn send_line(ring: &StackRing, address: u64, position: &[u8]) -> bool {
    const PART_BYTES: usize = 8 * MAX_FIELDS;
    if ring.room() < (position.len() / PART_BYTES + 2) as u64 * MAX_RECORD_WORDS {
        return false;
    }
    for part in position.chunks(PART_BYTES) {
        let mut padded = [0; PART_BYTES];
        padded[..part.len()].copy_from_slice(part);
        let words = padded.as_chunks().0;
        let words: [u64; MAX_FIELDS] = std::array::from_fn(|at| u64::from_ne_bytes(words[at]));
        ring.push(0, TEXT, words);
    }
    ring.push(0, LINE, [address, position.len() as u64]);
    true
}
