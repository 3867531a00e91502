//! Traces as their users see them: written, recorded, damaged and read back.

mod damage;
mod recorder;
mod round_trip;

use instr::event::{Kind, MAX_FIELDS, Phase};
use instr::{LaneInfo, Process, Record, Trace, Writer};
use std::path::Path;

/// Well-nested records on `lanes` lanes, in the order in which a reader gives them.
fn random_records(random: &mut fastrand::Rng, lanes: usize, steps: usize) -> Vec<Record> {
    let kinds: Vec<_> = (0..64).filter_map(Kind::from_code).collect();
    let mut records = Vec::new();
    for lane in 0..lanes {
        let (mut open, mut nanoseconds, mut step) = (Vec::new(), 0, 0);
        while step < steps || !open.is_empty() {
            let any_kind = kinds[random.usize(..kinds.len())];
            let (kind, phase) = match (random.u8(..3), step < steps) {
                (0, true) => (*open.push_mut(any_kind), Phase::Begin),
                (1, true) => (any_kind, Phase::Instant),
                _ => (open.pop()).map_or((any_kind, Phase::Instant), |kind| (kind, Phase::End)),
            };
            nanoseconds += random.u64(..1 << 30) >> random.u32(..40);
            let mut fields = [0; MAX_FIELDS];
            for field in &mut fields[..random.usize(..=MAX_FIELDS)] {
                *field = random.u64(..) >> random.u32(..64);
            }
            records.push(Record {
                lane,
                nanoseconds,
                kind,
                phase,
                synthesized: false,
                fields,
            });
            step += 1;
        }
    }
    records.sort_by_key(|record| (record.nanoseconds, record.lane));
    records
}

/// Ends the lanes' chunks after every `period` records.
fn write(path: &Path, lanes: usize, records: &[Record], period: usize) {
    let mut writer = Writer::create(path, &Process::default()).unwrap();
    for _ in 0..lanes {
        writer.add_lane(&LaneInfo::default());
    }
    for batch in records.chunks(period) {
        for record in batch {
            let last = record.fields.iter().rposition(|&field| field != 0);
            let fields = &record.fields[..last.map_or(0, |last| last + 1)];
            let time = record.nanoseconds;
            writer.record(record.lane, time, record.kind, record.phase, fields);
        }
        writer.flush().unwrap();
    }
    writer.finish().unwrap();
}

/// Reads all records, and checks what the reader promises of any file.
#[track_caller]
fn read(trace: &Trace) -> Vec<Record> {
    let mut pass = trace.records();
    let records: Vec<_> = pass.by_ref().collect();
    assert_eq!(pass.bytes_read(), pass.bytes_total());
    assert!(records.is_sorted_by_key(|record| record.nanoseconds));
    let mut open = vec![Vec::new(); trace.lanes().len()];
    for record in &records {
        match record.phase {
            Phase::Begin => open[record.lane].push(record.kind),
            Phase::End => assert_eq!(open[record.lane].pop(), Some(record.kind)),
            Phase::Instant => {}
        }
    }
    assert!(open.iter().all(Vec::is_empty));
    records
}
