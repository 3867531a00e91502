//! Small files that claim to hold a great deal, read under a cap on memory.

use std::fs;
use std::path::Path;

use c_tests::{Outcome, Program, gomprof, scratch_dir};
use instr::event::Kind;
use instr::{LaneInfo, Process, Writer};

const HEADER: usize = 56;

/// A trace whose last chunk holds events.
fn write(path: &Path, events: impl Fn(&mut Writer)) -> Vec<u8> {
    let mut writer = Writer::create(path, &Process::default()).unwrap();
    writer.add_lane(&LaneInfo::default());
    events(&mut writer);
    writer.flush().unwrap();
    fs::read(path).unwrap()
}

fn last_chunk(bytes: &[u8]) -> usize {
    bytes.windows(4).rposition(|it| it == b"\xc7CHK").unwrap()
}

fn report_within(mebibytes: u32, trace: &Path) -> Outcome {
    let script = format!("ulimit -d {} && exec \"$@\"", mebibytes << 10);
    let shell = Program::at("/bin/sh").bare().args(["-c", &script, "sh"]);
    shell.arg(gomprof()).arg("report").arg(trace).run()
}

fn like_instants(writer: &mut Writer) {
    (0..25_000).for_each(|_| writer.instant(0, 0, Kind::TaskgroupStart, &[]));
}

#[test]
fn a_false_length_costs_its_chunk_and_no_memory() {
    let dir = scratch_dir();
    let path = dir.path().join("trace");
    let bytes = write(&path, like_instants);
    let good = &bytes[last_chunk(&bytes)..];
    for length_at in [16, 20] {
        let mut bad = good.to_vec();
        bad[length_at..length_at + 4].copy_from_slice(&u32::MAX.to_le_bytes());
        let checksum = crc32fast::hash(&bad[..HEADER - 4]);
        bad[HEADER - 4..HEADER].copy_from_slice(&checksum.to_le_bytes());
        fs::write(&path, [&bytes, &bad, good].concat()).unwrap();
        let outcome = report_within(64, &path);
        assert!(
            outcome
                .assert_success()
                .stdout
                .contains("damaged in 1 place"),
            "{outcome}"
        );
    }
}

#[test]
fn a_decompression_bomb_is_refused() {
    let dir = scratch_dir();
    let path = dir.path().join("trace");
    let bytes = write(&path, like_instants);
    let chunks = bytes[last_chunk(&bytes)..].repeat(20_000);
    fs::write(&path, [bytes, chunks].concat()).unwrap();
    let outcome = report_within(64, &path);
    assert_eq!(outcome.status.code(), Some(2), "{outcome}");
    assert!(
        outcome
            .stderr
            .contains("trace: the trace is corrupt: its events claim"),
        "{outcome}"
    );
}

#[test]
fn events_that_nest_without_end_are_cut_off() {
    let dir = scratch_dir();
    let path = dir.path().join("trace");
    write(&path, |writer| {
        (0..2_000_000).for_each(|_| writer.begin(0, 0, Kind::QueueAccess, &[]));
    });
    let outcome = report_within(400, &path);
    assert!(
        outcome
            .assert_success()
            .stdout
            .contains("The trace is corrupt"),
        "{outcome}"
    );
}
