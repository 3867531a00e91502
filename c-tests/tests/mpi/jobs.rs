//! What the report, the page and the exports say of real jobs.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use c_tests::{Program, Source, run_gomprof};
use serde_json::json;

use crate::{Job, Mpi, assert_notice, finding, list, number};

under_both! {
    a_straggler_is_named_with_its_share_of_the_loss,
    clocks_that_are_seconds_apart_show_no_early_message,
    a_rank_that_dies_is_named,
    a_rank_that_aborts_is_named,
    a_rank_that_jumps_out_of_a_call_holds_up_no_other,
    missing_and_foreign_traces_are_named,
}

fn a_straggler_is_named_with_its_share_of_the_loss(mpi: Mpi) {
    let job = mpi.record_shape(3, "straggler");
    let report = job.report();
    let mut timers = [[0.0; 2]; 3];
    for line in job.outcome.stdout.lines() {
        let numbers: Vec<f64> = line.split(' ').map(|it| it.parse().unwrap()).collect();
        timers[numbers[0] as usize] = [numbers[1], numbers[2]];
    }
    let busy = timers.map(|[busy, _]| busy);
    let whole = timers.iter().map(|it| it[1]).fold(0.0, f64::max);
    let waited = 2.0 * (busy[1] - busy[0].max(busy[2]));
    let expected = waited / (3.0 * whole - busy.iter().sum::<f64>());

    let straggler = finding(&report, "straggler");
    assert_eq!(straggler["ranks"], json!([1]));
    assert!(straggler["file"].as_str().unwrap().ends_with("shapes.c"));
    let share = number(&straggler["share_of_loss"]);
    assert!(
        (share / expected - 1.0).abs() < 0.1,
        "{share} is not {expected}"
    );
    let balance = number(&report["efficiency"]["load_balance"]);
    let expected = busy.iter().sum::<f64>() / 3.0 / busy[1];
    assert!(
        (balance / expected - 1.0).abs() < 0.1,
        "{balance} is not {expected}"
    );

    let text = run_gomprof().arg("report").arg(&job.folder).run();
    assert!(text.assert_clean().stdout.contains("[straggler"), "{text}");
}

fn clocks_that_are_seconds_apart_show_no_early_message(mpi: Mpi) {
    let deceiver = Source::new("programs/mpi/other_host.c").flags(["-shared", "-fPIC"]);
    let preload = format!("LD_PRELOAD={}", deceiver.build().path().display());
    let launcher = mpi.launcher(3).arg("env").arg(preload);
    let job = Job::record(launcher, &[&mpi.source("shapes.c").build().path(), &"ring"]);
    let report = job.report();
    let started = |rank| job.trace(rank).process().start_unix_nanoseconds;
    assert!(started(1) > started(0) + 2_000_000_000);
    assert_eq!(report["ranks"][2]["host"], "node2");
    assert_eq!(report["messages"]["checked"], 60);
    assert_eq!(report["messages"]["early"], 0, "{report:#}");
    let drift = number(&report["ranks"][2]["clock_drift"]);
    assert!(drift < 0.0, "{report:#}");

    // Each receive of the CSV export must end after the matching send began.
    let csv = fs::read_to_string(job.export("csv")).unwrap();
    let mut calls = [const { Vec::new() }; 3];
    for row in csv.lines().filter(|row| row.contains("MPI_Sendrecv")) {
        let cells: Vec<_> = row.split(',').collect();
        let times = [5, 6].map(|column| cells[column].parse::<f64>().unwrap());
        calls[cells[0].parse::<usize>().unwrap()].push(times);
    }
    for (from, own) in calls.iter().enumerate() {
        assert_eq!(own.len(), 20);
        for (step, [sent, _]) in own.iter().enumerate() {
            let to = (from + 2 - step % 2) % 3;
            assert!(*sent <= calls[to][step][1], "step {step} from {from}");
        }
    }
    assert_otf2_shows_no_early_message(&job);
}

/// As OTF2's own tool reads the archive.
fn assert_otf2_shows_no_early_message(job: &Job) {
    if Command::new("otf2-print")
        .arg("--version")
        .output()
        .is_err()
    {
        assert!(
            std::env::var_os("CI").is_none(),
            "otf2-tools is not installed"
        );
        return eprintln!("skipped: otf2-tools is not installed");
    }
    let anchor = job.export("otf2").join("traces.otf2");
    let printed = Program::at("otf2-print")
        .bare()
        .arg("-Werror")
        .arg(anchor)
        .run();
    let (mut in_flight, mut received) = (HashMap::<_, i32>::new(), 0);
    // It prints events in order of time. Each rank has two locations.
    for line in printed.assert_clean().stdout.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let rank_of = |location: &str| location.parse::<u32>().unwrap() / 2;
        match words[..] {
            ["MPI_SEND", from, _, _, to, ..] => {
                *in_flight
                    .entry((rank_of(from), to.parse().unwrap()))
                    .or_default() += 1;
            }
            ["MPI_RECV", to, _, _, from, ..] => {
                let count = in_flight
                    .entry((from.parse().unwrap(), rank_of(to)))
                    .or_default();
                (*count, received) = (*count - 1, received + 1);
                assert!(*count >= 0, "{line}");
            }
            _ => {}
        }
    }
    assert_eq!(received, 60);
}

fn a_rank_that_dies_is_named(mpi: Mpi) {
    let job = mpi.record_shape(3, "dies");
    assert!(!job.outcome.status.success() && !job.outcome.timed_out);
    assert_notice(&job.folder, "Rank 1: died of signal 9.");
    assert_eq!(list(&c_tests::report(&job.folder)["ranks"]).len(), 3);
}

fn a_rank_that_aborts_is_named(mpi: Mpi) {
    let job = mpi.record_shape(2, "aborts");
    assert!(!job.outcome.status.success() && !job.outcome.timed_out);
    assert_notice(&job.folder, "Rank 1: called MPI_Abort");
}

fn a_rank_that_jumps_out_of_a_call_holds_up_no_other(mpi: Mpi) {
    let report = mpi.record_shape(2, "jumps").report();
    for rank in [0, 1] {
        assert_eq!(report["ranks"][rank]["finished"], true, "{report:#}");
    }
}

fn missing_and_foreign_traces_are_named(mpi: Mpi) {
    let (job, other) = (mpi.record_shape(4, "ring"), mpi.record_shape(4, "threads"));
    let file = |job: &Job, rank: u32| job.folder.join(format!("rank-{rank}.gomptrace"));
    fs::remove_file(file(&job, 1)).unwrap();
    fs::copy(file(&other, 2), file(&job, 2)).unwrap();
    let report = job.report();
    assert_eq!(report["missing_ranks"], json!([1, 2]));
    assert!(number(&report["efficiency"]["parallel"]) > 0.0);
    assert_notice(&job.folder, "rank-2.gomptrace: it is from another job");

    let perfetto = fs::read(job.export("perfetto")).unwrap();
    assert!(String::from_utf8_lossy(&perfetto).contains("rank 3 on "));
    let sites = fs::read_to_string(job.export("sites-csv")).unwrap();
    assert!(
        sites.contains("mpi,MPI_Sendrecv_replace shapes.c:"),
        "{sites}"
    );
    let page = job.scratch.path().join("page.html");
    let view = run_gomprof()
        .arg("view")
        .arg(&job.folder)
        .arg("-o")
        .arg(&page);
    view.run().assert_success();
    assert!(
        fs::read_to_string(page)
            .unwrap()
            .contains(r#""group":"Rank 3 on "#)
    );
}
