//! The frame around every piece of a trace: a checksummed header and a compressed payload.

use lz4_flex::block::{CompressTable, compress_into_with_table, get_maximum_output_size};
use std::io;

/// Starts every header, so that a reader finds the next chunk after damage.
pub const MARKER: [u8; 4] = *b"\xc7CHK";
pub const HEADER_BYTES: usize = 56;
/// LZ4 cannot expand its input by more than this.
const MAX_EXPANSION: u64 = 255;

/// What a chunk holds. A reader skips any other number.
pub mod content {
    pub const PROCESS: u32 = 1;
    pub const LANE: u32 = 2;
    pub const EVENTS: u32 = 3;
    pub const MODULE: u32 = 4;
    pub const NAME: u32 = 5;
    pub const HEARTBEAT: u32 = 6;
    pub const FINISHED: u32 = 7;
    pub const ATTACHMENT: u32 = 8;
    pub const LIMIT: u32 = 9;
    pub const TOTALS: u32 = 10;
    pub const STACKS: u32 = 11;
    pub const RESOURCES: u32 = 12;
    pub const POSITION: u32 = 20;
    pub const COST: u32 = 21;
    pub const RESUMED: u32 = 30;
}

/// The most bytes that a payload may have before compression.
pub fn payload_limit(content: u32) -> usize {
    match content {
        content::EVENTS => 1 << 20,
        _ => 64 << 20,
    }
}

/// One moment on both clocks, each counted from the start of the trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub ticks: u64,
    pub nanoseconds: u64,
}

/// What a header says of its chunk, apart from the payload's size and checksum.
#[derive(Clone, Copy, Debug, Default)]
pub struct Label {
    pub content: u32,
    pub lane: u32,
    /// Counts a lane's chunks of events, so that a lost one is noticed.
    pub sequence: u32,
    /// The time from which the first record counts.
    pub base_ticks: u64,
    pub written: Moment,
}

impl Label {
    pub fn of(content: u32) -> Self {
        Self {
            content,
            ..Self::default()
        }
    }
}

/// Makes chunks. It keeps the compressor's table, so that a chunk needs no allocation.
#[derive(Default)]
pub struct Framer(CompressTable);

impl Framer {
    /// Adds the whole chunk to `out`.
    pub fn append(&mut self, label: Label, payload: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let limit = payload_limit(label.content);
        if payload.len() > limit {
            let size = payload.len();
            let message = format!("a chunk of {size} bytes is over the limit of {limit}");
            return Err(io::Error::other(message));
        }
        let (start, most) = (out.len(), get_maximum_output_size(payload.len()));
        out.resize(start + HEADER_BYTES + most, 0);
        let (header, stored) = out[start..].split_at_mut(HEADER_BYTES);
        let size =
            compress_into_with_table(payload, stored, &mut self.0).map_err(io::Error::other)?;
        header[..4].copy_from_slice(&MARKER);
        let narrow = [
            label.content,
            label.lane,
            label.sequence,
            size as u32,
            payload.len() as u32,
        ];
        header[4..24].copy_from_slice(narrow.map(u32::to_le_bytes).as_flattened());
        let wide = [
            label.base_ticks,
            label.written.ticks,
            label.written.nanoseconds,
        ];
        header[24..48].copy_from_slice(wide.map(u64::to_le_bytes).as_flattened());
        header[48..52].copy_from_slice(&crc32fast::hash(&stored[..size]).to_le_bytes());
        let checksum = crc32fast::hash(&header[..52]);
        header[52..].copy_from_slice(&checksum.to_le_bytes());
        out.truncate(start + HEADER_BYTES + size);
        Ok(())
    }
}

/// A header whose checksum holds and whose sizes are within the limits.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub label: Label,
    pub stored_bytes: usize,
    pub payload_bytes: usize,
    checksum: u32,
}

impl Header {
    pub fn parse(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        let narrow = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at / 4]);
        let wide = |at: usize| u64::from_le_bytes(bytes.as_chunks().0[at / 8]);
        if bytes[..4] != MARKER || crc32fast::hash(&bytes[..52]) != narrow(52) {
            return None;
        }
        let header = Self {
            label: Label {
                content: narrow(4),
                lane: narrow(8),
                sequence: narrow(12),
                base_ticks: wide(24),
                written: Moment {
                    ticks: wide(32),
                    nanoseconds: wide(40),
                },
            },
            stored_bytes: narrow(16) as usize,
            payload_bytes: narrow(20) as usize,
            checksum: narrow(48),
        };
        let plausible = header.payload_bytes <= payload_limit(header.label.content)
            && header.payload_bytes as u64 <= header.stored_bytes as u64 * MAX_EXPANSION
            && header.stored_bytes <= get_maximum_output_size(header.payload_bytes);
        plausible.then_some(header)
    }

    pub fn matches(&self, stored: &[u8]) -> bool {
        crc32fast::hash(stored) == self.checksum
    }

    /// Replaces `payload` with the decompressed bytes.
    pub fn unpack(&self, stored: &[u8], payload: &mut Vec<u8>) -> Option<()> {
        payload.resize(self.payload_bytes, 0);
        let size = lz4_flex::block::decompress_into(stored, payload).ok()?;
        (size == self.payload_bytes).then_some(())
    }
}
