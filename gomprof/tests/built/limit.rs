//! A trace that reaches its size limit has the totals of one that does not.

use crate::made_up::{LANES, Run};
use crate::script::Script;
use crate::{assert_figures, number, site};
use instr::event::{Kind, Mark, Phase};
use instr::{Aggregator, Record};
use serde_json::Value;
use std::collections::BTreeMap;

/// The report of a trace whose first `events` records fit, as the recorder would write it.
fn report(records: &[Record], events: usize) -> Value {
    let (mut script, mut open) = (Script::new(LANES), vec![Vec::new(); LANES]);
    let (written, rest) = records.split_at(events);
    for it in written {
        (script.writer).record(it.lane, it.nanoseconds, it.kind, it.phase, &it.fields);
        match it.phase {
            Phase::Begin => open[it.lane].push(*it),
            Phase::End => _ = open[it.lane].pop(),
            Phase::Instant => {}
        }
    }
    if let Some(last) = rest.last() {
        let mut aggregator = Aggregator::new(written[events - 1].nanoseconds, open.concat());
        for (at, record) in rest.iter().enumerate() {
            aggregator.add(record);
            // The totals are written now and then, which must not change them.
            if at % 7 == 0 {
                aggregator.totals(record.nanoseconds, Vec::new());
            }
        }
        let totals = aggregator.totals(last.nanoseconds, Vec::new());
        script.writer.flush().unwrap();
        script.writer.stop_at_limit(1 << 20, totals, &[]);
    }
    script.finish().report()
}

/// The figures that cover the whole run, by name.
fn totals(report: &Value) -> BTreeMap<String, f64> {
    let mut totals = BTreeMap::new();
    let mut add = |name: String, value: &Value| {
        *totals.entry(name).or_default() += value.as_f64().unwrap_or(0.0);
    };
    for name in ["elapsed", "sequential", "parallel", "serial", "work"] {
        add(name.into(), &report[format!("{name}_seconds")]);
    }
    for pointer in [
        "/threads",
        "/region_count",
        "/tasks/created",
        "/books/serial_idle",
    ] {
        add(pointer.into(), &number(report, pointer).into());
    }
    for lane in 0..LANES {
        for (term, time) in report["lanes"][lane]["books"].as_object().unwrap() {
            match term.as_str() {
                "barrier" => add(format!("idle of {lane}"), time),
                "insufficient_tasks" => {
                    add(format!("idle of {lane}"), time);
                    add(format!("insufficient of {lane}"), time);
                }
                _ => add(format!("{term} of {lane}"), time),
            }
        }
    }
    for site in report["sites"].as_array().unwrap() {
        let name = format!("{} {}", site["kind"], site["name"]);
        add(format!("wait at {name}"), &site["wait_seconds"]);
        // Past the limit serial code is one site, and a barrier gets only the work since then.
        let group = match site["kind"].as_str().unwrap() {
            "program" | "serial_before" | "serial_after" => "serial code",
            "region" | "barrier" => "regions",
            _ => &name,
        };
        add(format!("work in {group}"), &site["work_seconds"]);
        if group != "serial code" {
            add(format!("count of {name}"), &site["count"]);
        }
    }
    totals
}

/// How far a figure may fall short, by the two exceptions that `docs/hangs.md` gives.
fn allowance(run: &Run, cut: u64, name: &str) -> f64 {
    if name.starts_with("insufficient") && run.queued.iter().any(|it| it.contains(&cut)) {
        return f64::MAX;
    }
    let absent = run
        .absent
        .iter()
        .filter(|(lane, time)| time.contains(&cut) && name == format!("idle of {lane}"));
    absent.map(|(_, it)| (it.end - it.start) as f64 / 1e9).sum()
}

#[test]
fn a_stream_that_is_cut_anywhere_has_the_same_totals() {
    for seed in 0..12 {
        let (run, mut random) = (Run::new(seed), fastrand::Rng::with_seed(seed));
        let whole = totals(&report(&run.records, run.records.len()));
        // The first cut is before the first region.
        let first = (run.records.iter()).position(|it| it.kind == Kind::Parallel);
        let ends = [first.unwrap()].into_iter().chain([run.records.len(); 15]);
        for events in ends.map(|end| random.usize(1..end)) {
            let limited = totals(&report(&run.records, events));
            for name in whole.keys().chain(limited.keys()) {
                let [expected, found] = [&whole, &limited].map(|it| *it.get(name).unwrap_or(&0.0));
                let short = allowance(&run, run.records[events - 1].nanoseconds, name);
                assert!(
                    (-short - 1e-12..=1e-12).contains(&(found - expected)),
                    "seed {seed}, {events} events: {name} is {found}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn a_wait_in_mpi_between_regions_is_no_work_past_the_limit() {
    const ALLREDUCE: u64 = 0x700;
    for has_marks in [false, true] {
        let mut records = Vec::new();
        let mut at = |milliseconds: u64, phase, kind, [first, second]: [u64; 2]| {
            records.push(Record {
                lane: 0,
                nanoseconds: milliseconds * 1_000_000,
                kind,
                phase,
                synthesized: false,
                fields: [first, second, 0, second, 0, 1, 0, 0],
            });
        };
        let mark = match has_marks {
            true => Mark::ParallelStart,
            false => Mark::SequentialEnd,
        };
        at(0, Phase::Instant, Kind::Mark, [mark as u64, 0]);
        // Two regions of 10 ms, and between them 10 ms of work and 80 ms in MPI.
        at(0, Phase::Begin, Kind::Parallel, [0x100, 1]);
        at(10, Phase::End, Kind::Parallel, [0; 2]);
        at(15, Phase::Begin, Kind::Mpi, [ALLREDUCE, 1]);
        at(50, Phase::Instant, Kind::MpiReceive, [0; 2]);
        at(95, Phase::End, Kind::Mpi, [0; 2]);
        at(100, Phase::Begin, Kind::Parallel, [0x100, 1]);
        at(110, Phase::End, Kind::Parallel, [0; 2]);
        for events in 1..=records.len() {
            let report = report(&records, events);
            assert_figures(site(&report, "mpi", ALLREDUCE), &[("/wait_seconds", 0.08)]);
            assert!((totals(&report)["work in serial code"] - 0.01).abs() < 1e-9);
            let in_marks = f64::from(u8::from(has_marks));
            let books = [("/work", 0.01 * in_marks), ("/mpi", 0.08 * in_marks)];
            assert_figures(&report["books"], &books);
        }
    }
}

#[test]
fn regions_that_all_came_after_the_limit_are_not_denied() {
    let mut script = Script::new(1);
    let period = instr::Period {
        elapsed: 1000,
        in_regions: 1000,
        regions: 7,
        threads: 1,
        ..Default::default()
    };
    let mut totals = instr::Totals::default();
    totals.periods.push(period);
    script.writer.stop_at_limit(1 << 20, totals, &[]);
    let built = script.finish();
    assert_eq!(built.report()["region_count"], 7);
    assert!(!built.text("report", &[]).contains("No parallel region"));
}
