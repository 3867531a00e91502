//! Files that are cut short, corrupt, foreign or newer. The offsets are docs/trace-format.md's.

use crate::{random_records, read, write};
use instr::event::{Kind, Phase};
use instr::{LaneInfo, Notice, Process, Record, Trace, Writer, append_attachment};
use std::ops::Range;
use std::{fs, process::Command};
use tempfile::NamedTempFile;

const PREAMBLE: usize = 12;
const HEADER: usize = 56;
const EVENTS: u32 = 3;

struct Sample {
    file: NamedTempFile,
    bytes: Vec<u8>,
    records: Vec<Record>,
}

impl Sample {
    fn new() -> Self {
        let file = NamedTempFile::new().unwrap();
        let records = random_records(&mut fastrand::Rng::with_seed(1), 2, 30);
        write(file.path(), 2, &records, 16);
        Self {
            bytes: fs::read(&file).unwrap(),
            file,
            records,
        }
    }

    fn open(&self, bytes: &[u8]) -> Result<Trace, instr::Error> {
        fs::write(&self.file, bytes).unwrap();
        Trace::open(&self.file)
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(*bytes[at..].first_chunk().unwrap())
}

/// Where the chunks of events lie.
fn event_chunks(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut start, mut chunks) = (PREAMBLE, Vec::new());
    while start < bytes.len() {
        let end = start + HEADER + word(bytes, start + 16) as usize;
        if word(bytes, start + 4) == EVENTS {
            chunks.push(start..end);
        }
        start = end;
    }
    chunks
}

/// Makes a chunk's checksums hold again.
fn reseal(chunk: &mut [u8]) {
    let stored = crc32fast::hash(&chunk[HEADER..]);
    chunk[48..52].copy_from_slice(&stored.to_le_bytes());
    let header = crc32fast::hash(&chunk[..52]);
    chunk[52..HEADER].copy_from_slice(&header.to_le_bytes());
}

/// A whole chunk with `like`'s header and another payload.
fn repack(like: &[u8], payload: &[u8]) -> Vec<u8> {
    let stored = lz4_flex::block::compress(payload);
    let mut chunk = [&like[..HEADER], &stored].concat();
    chunk[16..20].copy_from_slice(&(stored.len() as u32).to_le_bytes());
    chunk[20..24].copy_from_slice(&(payload.len() as u32).to_le_bytes());
    reseal(&mut chunk);
    chunk
}

fn unpack(chunk: &[u8]) -> Vec<u8> {
    lz4_flex::block::decompress(&chunk[HEADER..], word(chunk, 20) as usize).unwrap()
}

fn recorded(records: &[Record], lane: usize) -> Vec<Record> {
    let wanted = |record: &&Record| record.lane == lane && !record.synthesized;
    records.iter().filter(wanted).copied().collect()
}

#[test]
fn a_trace_cut_anywhere_is_read_up_to_its_last_whole_chunk() {
    let sample = Sample::new();
    let chunks = event_chunks(&sample.bytes);
    let mut earlier_count = 0;
    for length in PREAMBLE..sample.bytes.len() {
        let trace = sample.open(&sample.bytes[..length]).unwrap();
        assert_eq!(trace.notices(), [Notice::Truncated], "cut at {length}");
        let records = read(&trace);
        for lane in 0..2 {
            assert!(recorded(&sample.records, lane).starts_with(&recorded(&records, lane)));
        }
        let count = records.iter().filter(|it| !it.synthesized).count();
        let ends_chunk = chunks.iter().any(|chunk| chunk.end == length);
        assert_eq!(count > earlier_count, ends_chunk, "cut at {length}");
        earlier_count = count;
    }
    assert_eq!(earlier_count, sample.records.len());
}

#[test]
fn a_truncated_trace_takes_an_attachment() {
    let sample = Sample::new();
    let cut = event_chunks(&sample.bytes)[3].end - 5;
    sample.open(&sample.bytes[..cut]).unwrap();
    append_attachment(&sample.file, "symbols", &[7; 100]).unwrap();
    let trace = Trace::open(&sample.file).unwrap();
    assert_eq!(trace.attachment("symbols"), Some(&[7; 100][..]));
    assert_eq!(trace.notices(), [Notice::Truncated]);
}

#[test]
fn any_changed_byte_is_noticed_and_costs_only_its_chunk() {
    let sample = Sample::new();
    for at in PREAMBLE..sample.bytes.len() {
        let mut bytes = sample.bytes.clone();
        bytes[at] ^= 1 << (at % 8);
        let trace = sample.open(&bytes).unwrap();
        assert_eq!(trace.notices().len(), 1, "byte {at}");
        let records = read(&trace);
        let instants = |records: &[Record]| -> Vec<Record> {
            let instants = records.iter().filter(|it| it.phase == Phase::Instant);
            instants.copied().collect()
        };
        let (all, kept) = (instants(&sample.records), instants(&records));
        assert!(kept.iter().all(|record| all.contains(record)), "byte {at}");
        assert!(all.len() - kept.len() <= 16, "byte {at}");
    }
}

#[test]
fn an_event_that_began_in_a_lost_chunk_is_restored() {
    let file = NamedTempFile::new().unwrap();
    let mut writer = Writer::create(&file, &Process::default()).unwrap();
    writer.add_lane(&LaneInfo::default());
    writer.begin(0, 1, Kind::ImplicitTask, &[11]);
    writer.begin(0, 2, Kind::Loop, &[22]);
    writer.flush().unwrap();
    writer.end(0, 3, Kind::Loop, &[]);
    writer.begin(0, 4, Kind::Barrier, &[33]);
    writer.flush().unwrap();
    writer.end(0, 5, Kind::Barrier, &[]);
    writer.end(0, 6, Kind::ImplicitTask, &[]);
    writer.finish().unwrap();
    let mut bytes = fs::read(&file).unwrap();
    let lost = event_chunks(&bytes)[1].clone();
    bytes[lost.clone()].fill(0);
    fs::write(&file, bytes).unwrap();

    let trace = Trace::open(&file).unwrap();
    let (places, bytes) = (1, lost.len() as u64);
    assert_eq!(trace.notices(), [Notice::Damaged { places, bytes }]);
    let brief = |it: Record| (it.nanoseconds, it.kind, it.fields[0], it.synthesized);
    assert!(trace.records().map(brief).eq([
        (1, Kind::ImplicitTask, 11, false),
        (2, Kind::Loop, 22, false),
        (2, Kind::Loop, 0, true),
        (4, Kind::Barrier, 33, true),
        (5, Kind::Barrier, 0, false),
        (6, Kind::ImplicitTask, 0, false),
    ]));
}

#[test]
fn false_lengths_are_not_believed() {
    let sample = Sample::new();
    let chunk = event_chunks(&sample.bytes)[1].clone();
    for field in [16, 20] {
        for length in [0, 1, 1 << 20, u32::MAX] {
            let mut bytes = sample.bytes.clone();
            bytes[chunk.start + field..][..4].copy_from_slice(&length.to_le_bytes());
            reseal(&mut bytes[chunk.clone()]);
            let trace = sample.open(&bytes).unwrap();
            let mut pass = trace.records();
            pass.by_ref().for_each(drop);
            assert_eq!(trace.notices().len() as u64 + pass.lost_chunks(), 1);
            read(&trace);
        }
    }
}

#[test]
fn nonsense_under_good_checksums_still_reads_as_nested_records() {
    let sample = Sample::new();
    let chunks = event_chunks(&sample.bytes);
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let place = chunks[random.usize(..chunks.len())].clone();
        let mut chunk = sample.bytes[place.clone()].to_vec();
        let mut payload = unpack(&chunk);
        for _ in 0..random.usize(..4) {
            let at = random.usize(..payload.len());
            payload[at] = random.u8(..);
        }
        // The content, lane, sequence number and times.
        let (narrow, wide) = (4 * random.usize(1..4), random.usize(24..48));
        chunk[if random.bool() { narrow } else { wide }] = random.u8(..) >> random.u8(..8);
        let mut bytes = sample.bytes.clone();
        bytes.splice(place, repack(&chunk, &payload));
        read(&sample.open(&bytes).unwrap());
    }
}

#[test]
fn kinds_and_chunks_of_a_later_version_are_skipped() {
    let sample = Sample::new();
    let place = event_chunks(&sample.bytes)[0].clone();
    let chunk = &sample.bytes[place.clone()];
    // Kind 0, which no version has, with no time passed and one field.
    let with_record = repack(chunk, &[&unpack(chunk)[..], &[0, 1, 1, 42]].concat());
    let mut unknown = chunk.to_vec();
    unknown[4] = 200;
    reseal(&mut unknown);
    let mut bytes = sample.bytes.clone();
    bytes.splice(place, [with_record, unknown].concat());
    let trace = sample.open(&bytes).unwrap();
    assert_eq!(trace.notices(), []);
    assert!(read(&trace) == sample.records);
}

#[test]
fn a_file_that_is_replaced_while_it_is_read_loses_its_chunks() {
    let sample = Sample::new();
    let trace = Trace::open(&sample.file).unwrap();
    fs::write(&sample.file, vec![0; sample.bytes.len() / 2]).unwrap();
    let mut pass = trace.records();
    assert_eq!(pass.by_ref().count(), 0);
    assert_eq!(pass.lost_chunks(), event_chunks(&sample.bytes).len() as u64);
}

#[test]
fn foreign_and_newer_files_are_refused_by_name() {
    let sample = Sample::new();
    let newer = [&sample.bytes[..8], &[2, 0, 0, 0], &sample.bytes[PREAMBLE..]].concat();
    for (bytes, cause) in [
        (&b""[..], "the file is empty"),
        (b"GOMP", "not a gomp-rs trace"),
        (b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0", "not a gomp-rs trace"),
        (&newer, "the trace has format version 2"),
    ] {
        let message = sample.open(bytes).unwrap_err().to_string();
        let expected = format!("{}: {cause}", sample.file.path().display());
        assert!(message.starts_with(&expected), "{message}");
        assert!(append_attachment(&sample.file, "tag", b"").is_err());
        assert_eq!(fs::read(&sample.file).unwrap(), bytes);
    }
}

#[test]
fn folders_and_pipes_are_refused_without_waiting() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    for path in [folder.path(), &pipe] {
        let message = Trace::open(path).unwrap_err().to_string();
        assert!(message.ends_with("not a regular file"), "{message}");
    }
}
