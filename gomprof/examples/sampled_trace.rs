//! Makes up a trace with a million samples and ten million events, for the viewer's benchmark.
//! Recording so many samples would take over an hour of CPU time.

use instr::event::{InPlace, Kind, Sampling};
use instr::stacks::{Node, Stacks};
use instr::{LaneInfo, Process, Resources, Writer};
use serde_json::{Map, json};
use std::io;

const THREADS: u64 = 64;
const SAMPLES: u64 = 1_000_000;
const TASKS_PER_SAMPLE: u64 = 10;
const SAMPLE_NANOSECONDS: u64 = 4_000_000;
const FUNCTIONS: u64 = 5000;
const LINES_PER_FUNCTION: u64 = 8;
const CALL_PATHS: u32 = 100_000;
const TASK_SITES: u64 = 20;
const REGION_SITE: u64 = 0x100;

/// Small numbers are much more likely, as a few functions have most of a real program's time.
fn skewed(below: u64) -> u64 {
    (fastrand::f64().powi(4) * below as f64) as u64
}

fn address(function: u64, line: u64) -> u64 {
    0x10000 + 16 * (function * LINES_PER_FUNCTION + line)
}

/// What `gomprof run` stores of a program's functions.
fn names() -> serde_json::Value {
    let function = |at| {
        let (name, file) = (
            format!("solver::step_{at}(Grid&)"),
            format!("part{}.cc", at / 50),
        );
        json!({"function": name, "file": file, "module": format!("libpart{}.so", at % 5)})
    };
    let lines = (0..FUNCTIONS).flat_map(|at| (0..LINES_PER_FUNCTION).map(move |line| (at, line)));
    // A call is looked up by the address before the one that it returns to.
    let frames = lines.flat_map(|(at, line)| {
        [1, 0].map(|before| {
            (
                (address(at, line) - before).to_string(),
                json!([[at, line + 1]]),
            )
        })
    });
    let functions = Vec::from_iter((0..FUNCTIONS).map(function));
    json!({"functions": functions, "frames": Map::from_iter(frames)})
}

fn stacks() -> Stacks {
    let node = |earlier: u32| Node {
        parent: fastrand::u32(earlier / 2..=earlier),
        address: address(skewed(FUNCTIONS), skewed(LINES_PER_FUNCTION)),
    };
    Stacks {
        nodes: (0..CALL_PATHS).map(node).collect(),
        ..Stacks::default()
    }
}

fn write_thread(writer: &mut Writer, thread: u64) {
    let lane = writer.add_lane(&LaneInfo::default());
    let (own, mut now) = (thread << 44 | 2, 0);
    if thread == 0 {
        writer.begin(lane, now, Kind::Parallel, &[REGION_SITE, 1, 0, THREADS, 1]);
    }
    writer.begin(
        lane,
        now,
        Kind::ImplicitTask,
        &[REGION_SITE, own, 0, 1, thread, THREADS],
    );
    for task in 1..=SAMPLES / THREADS * TASKS_PER_SAMPLE {
        let site = REGION_SITE + 16 * (1 + skewed(TASK_SITES));
        let fields = [site, own + task, own, 0, InPlace::CutOff as u64];
        writer.begin(lane, now, Kind::TaskImmediate, &fields);
        now += fastrand::u64(..2 * SAMPLE_NANOSECONDS / TASKS_PER_SAMPLE);
        if task % TASKS_PER_SAMPLE == 0 {
            let node = 1 + skewed(CALL_PATHS.into());
            let at = address(node % FUNCTIONS, skewed(LINES_PER_FUNCTION));
            let length = SAMPLE_NANOSECONDS - 50_000 + fastrand::u64(..100_000);
            writer.instant(lane, now, Kind::Sample, &[node, at, length]);
        }
        writer.end(lane, now, Kind::TaskImmediate, &[]);
        now += 100;
    }
    let end = SAMPLES / THREADS * SAMPLE_NANOSECONDS / 100 * 101;
    writer.begin(lane, now, Kind::Barrier, &[0, 1]);
    writer.begin(lane, now, Kind::BarrierIdle, &[]);
    let open = [Kind::BarrierIdle, Kind::Barrier, Kind::ImplicitTask];
    for kind in open
        .into_iter()
        .chain((thread == 0).then_some(Kind::Parallel))
    {
        writer.end(lane, end, kind, &[]);
    }
}

fn main() -> io::Result<()> {
    let path = std::env::args_os()
        .nth(1)
        .expect("usage: sampled_trace FILE");
    fastrand::seed(0);
    let process = Process {
        cpus: THREADS as u32,
        command: vec!["made-up".into()],
        ..Process::default()
    };
    let mut writer = Writer::create(&path, &process)?;
    writer.add_stacks(&stacks());
    writer.set_resources(&Resources {
        sampling: Some(Sampling::On),
        ..Resources::default()
    });
    (0..THREADS).for_each(|thread| write_thread(&mut writer, thread));
    writer.finish()?;
    instr::append_attachment(path, "gomprof.functions.1", names().to_string().as_bytes())
}
