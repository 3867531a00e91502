//! The fuzz target for the analysis: records in any order give a report, a page and exports.

use crate::input::Input;
use crate::{analysis, export, text, view};
use fuzzing::{byte, number};
use instr::event::{Kind, MAX_FIELDS, Phase};
use instr::{Hold, LaneInfo, Process, Writer};
use std::io::sink;
use std::path::Path;

const LANES: usize = 4;
/// About 18 minutes, in nanoseconds.
const LONGEST_STEP: u64 = 1 << 40;

/// A record is a byte for its kind and phase, one for its lane and number of fields, its time, and
/// the fields. Where those give no record, the lane's innermost event ends.
fn write_trace(path: &Path, mut input: &[u8], is_finished: bool) {
    let input = &mut input;
    let mut writer = Writer::create(path, &Process::default()).unwrap();
    let mut open = [(); LANES].map(|()| (writer.add_lane(&LaneInfo::default()), Vec::new()));
    let mut now = 0;
    while !input.is_empty() {
        let [tag, shape] = [(); 2].map(|()| u64::from(byte(input)));
        let (lane, open) = &mut open[shape as usize % LANES];
        now += number(input).min(LONGEST_STEP);
        let count = shape as usize / LANES % (MAX_FIELDS + 1);
        let fields: Vec<_> = (0..count).map(|_| number(input)).collect();
        if let (0, &[lock, caller]) = (tag, &fields[..]) {
            let lane = *lane;
            writer.set_holds(&[Hold { lane, lock, caller }]);
        }
        match Kind::from_code(tag >> 2).zip(Phase::from_code(tag & 3)) {
            Some((kind, phase)) => {
                open.extend((phase == Phase::Begin).then_some(kind));
                writer.record(*lane, now, kind, phase, &fields);
            }
            None => (open.pop().into_iter()).for_each(|kind| writer.end(*lane, now, kind, &fields)),
        }
    }
    match is_finished {
        true => writer.finish().unwrap(),
        false => writer.flush().unwrap(),
    }
}

fn analyse_records(mut input: &[u8]) {
    let choice = byte(&mut input);
    let file = fuzzing::scratch_file();
    write_trace(file.path(), input, choice & 1 == 0);
    let input = &mut Input::open(file.path()).unwrap();
    match choice >> 1 & 7 {
        0 => drop(view::run_page(input, 0..u64::MAX, false)),
        1 => export::perfetto::write(input, sink()).unwrap(),
        2 => text::events::write(input, &mut sink()).unwrap(),
        3 => drop(analysis::whatif::predict(input, "1", 2.0, 2)),
        _ => {
            let report = analysis::report(input);
            let terms = report.books.terms().map(|(_, seconds)| seconds);
            assert!(terms.iter().all(|term| (0.0..f64::INFINITY).contains(term)));
            text::summary::render(&report);
            text::sites::render(&report);
            export::dot::write(&report, sink()).unwrap();
        }
    }
}

/// A region of two threads, a task with a dependence, waits, and a lock.
const WORDS: &[&[u8]] = &[
    b"\x04\x14\x01\x01\x01\x01\x02\x01",
    b"\x08\x18\x01\x01\x02\x01\x01\x00\x02",
    b"\x08\x19\x01\x01\x03\x01\x01\x01\x02",
    b"\x36\x0c\x01\x04\x01\x02",
    b"\x0c\x10\x01\x02\x04\x02\x00\x03\x00\x01",
    b"\x10\x11\x01\x02\x04\x02\x00",
    b"\x20\x08\x01\x03\x00\x24\x00\x01",
    b"\x28\x04\x01\x04",
    b"\x42\x0c\x01\x05\x01\x00",
    b"\x3c\x0d\x01\x05\x01\x00",
    b"\x03\x00\xd0",
    b"\x03\x01\xd0",
];

fuzzing::target!(analyse_records, runs: 200, words: WORDS);
