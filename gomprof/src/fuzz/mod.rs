//! The fuzz target for the analysis: any trace, or folder of them, gives reports, pages and exports.

mod samples;
mod traces;

use crate::analysis::{self, Options, whatif};
use crate::job::Job;
use crate::tree::ProcessTree;
use crate::{export, text, view};
use fuzzing::byte;
use std::fmt::Debug;
use std::io::sink;
use std::path::{Path, PathBuf};

/// The first byte picks the command.
fn analyse(mut input: &[u8]) {
    let command = byte(&mut input);
    let folder = fuzzing::scratch_folder();
    let paths = traces::write(folder.path(), input);
    match command & 16 {
        0 => read_traces(&paths, command & 15),
        _ => read_job(folder.path(), command & 15),
    }
}

fn read_traces(paths: &[PathBuf], command: u8) {
    let open = |paths: &[PathBuf]| ProcessTree::of(&paths[0], paths.into()).unwrap();
    let report = |tree: &mut _| analysis::report_of_run(tree, &Options::default()).unwrap();
    let input = &mut open(paths);
    let last = || report(&mut open(&paths[paths.len() - 1..]));
    match command {
        0 => drop(view::run_page(input, 0..u64::MAX, false).unwrap()),
        1 => export::perfetto::write(input, sink()).unwrap(),
        2 => export::csv::write_events(input, sink()).unwrap(),
        3 => text::events::write_run(input, &mut sink()).unwrap(),
        4 => drop(export::folded::write(input, sink())),
        5 | 6 => {
            if let Ok(prediction) = whatif::predict(input, "1", 2.0, 2) {
                check(&prediction, text::study::what_if);
            }
        }
        7 => {
            let diff = analysis::diff([&report(input), &last()]);
            check(&diff, text::study::diff);
        }
        _ => {
            let report = report(input);
            let terms = report.books.terms().map(|(_, seconds)| seconds);
            assert!(terms.iter().all(|&term| term >= 0.0));
            check(&report, |it| {
                text::summary::render(it) + &text::sites::render(it) + &text::functions::render(it)
            });
            export::csv::write_sites(&report, sink()).unwrap();
            export::dot::write(&report, sink()).unwrap();
        }
    }
}

fn read_job(folder: &Path, command: u8) {
    // It is refused if no trace has a rank.
    let Ok(job) = Job::open(folder) else { return };
    match command {
        0 => drop(view::job_page(&job, 0..job.duration_nanoseconds(), false).unwrap()),
        1 => export::perfetto::write_job(&job, sink()).unwrap(),
        2 => export::csv::write_job_events(&job, sink()).unwrap(),
        _ => {
            check(&job.report, |it| {
                text::job::render(it) + &text::job::render_details(it)
            });
            export::csv::write_job_sites(&job, sink()).unwrap();
        }
    }
}

/// Every figure is a number, and no name can steer the terminal.
fn check<T: Debug>(result: &T, render: impl Fn(&T) -> String) {
    let text = format!("{}{result:?}", render(result));
    assert_eq!(fault_in(&text), None, "in {text}");
}

/// Goes by words, since the random name of a scratch folder may hold any letters.
fn fault_in(text: &str) -> Option<&str> {
    let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    (words.find(|word| word.starts_with("NaN") || *word == "inf"))
        .or_else(|| text.matches(['\u{1b}', '\r', '\0']).next())
}

#[test]
fn a_folders_name_is_no_faulty_figure() {
    assert_eq!(fault_in("/tmp/.tmpTNaNeA /tmp/.tmpabcinf 1.5 s"), None);
    assert_eq!(fault_in("work NaN%"), Some("NaN"));
    assert_eq!(fault_in("speed-up -inf×"), Some("inf"));
    assert_eq!(fault_in("a\rb"), Some("\r"));
}

const WORDS: &[&[u8]] = &[
    // A region of two threads, a task with a dependence, waits, a lock, and the ends of events.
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
    // A module, the task's stored name, a baseline and a lifetime, and the totals past a limit.
    b"\xf1\x04\x00\xd0\x00\x00",
    b"\xf3\x01\x02\x00\x01\x06\x01\x04\x01\x07\x00\x00",
    b"\xf4\x01\x01\x01\x02\x01\x00\xfb\x03\x01",
    b"\xf6\x00\xd8\xd7\xd0\x03\x02\xf7\x00\x04\x00\x00\xd7",
    b"\xf8\x03\x04\x02\x02\x00\x01\x90\xd0\x00",
    // Resources, a region's stack and a worker's, a sample, and the kernel's counts.
    b"\xef\x01\x01\xd8\xd8\xd9\x02\x01",
    b"\xff\x00\x02\x00\x05\x01\x01\x00\xd8\xff\x01\x01\x00\x01\x02\x03\x00\xd8",
    b"\x72\x0d\x01\x02\x07\xd8",
    b"\x62\x20\xd8\xd7\x00\x00\x00\x00\xd0\xd0\xd0",
    // MPI starts, a clock is read, messages go each way, and the next rank's trace begins.
    b"\xd2\x08\x01\xd8\x05",
    b"\xc0\x08\xd0\x06\x01\xc6\x0c\x01\x01\x00\x05\xca\x0c\x01\x01\x00\x05\x03\x00\xd0",
    b"\xc0\x08\xd0\x06\x01\xc6\x0c\x01\x00\x00\x05\xca\x0c\x01\x00\x00\x05\x03\x00\xd0",
    b"\xfa\x00\xce\x0c\x01\x07\x01\x02",
];

fuzzing::target!(analyse, runs: 300, words: WORDS);
