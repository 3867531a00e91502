//! Each call is recorded once, with its peer and its bytes.

use std::collections::BTreeMap;

use c_tests::Source;
use instr::Trace;
use instr::event::{Kind, Phase};

use crate::{Mpi, list, number};

under_both! {
    every_call_has_its_peer_and_bytes,
    many_requests_and_newer_calls_have_their_messages,
    fortran_calls_have_the_programs_lines,
    a_privately_opened_library_is_recorded,
    polling_is_time_in_mpi_and_few_events,
    a_wrapped_call_is_a_site_for_each_caller,
    samples_in_a_call_do_not_delay_its_message,
}

under_both! { @newer
    every_call_has_its_peer_and_bytes,
    many_requests_and_newer_calls_have_their_messages,
}

/// The `[peer, tag, bytes]` of a rank's sends or receives, sorted.
fn messages(trace: &Trace, kind: Kind) -> Vec<[u64; 3]> {
    let records = trace.records().filter(|record| record.kind == kind);
    let mut messages: Vec<_> = records
        .map(|it| *it.fields.first_chunk().unwrap())
        .collect();
    messages.sort_unstable();
    messages
}

/// The `[peer, bytes, ranks]` of the last call of each name.
fn last_calls(trace: &Trace) -> BTreeMap<&str, [u64; 3]> {
    let (mut open, mut calls) = (BTreeMap::new(), BTreeMap::new());
    for record in trace.records().filter(|record| record.kind == Kind::Mpi) {
        if record.phase == Phase::Begin {
            let outer = open.insert(record.lane, trace.name(record.fields[1]).unwrap());
            assert_eq!(outer, None, "a call is recorded within another");
        } else {
            let name = open.remove(&record.lane).unwrap();
            calls.insert(name, *record.fields.first_chunk().unwrap());
        }
    }
    calls
}

fn every_call_has_its_peer_and_bytes(mpi: Mpi) {
    let job = mpi.record(3, &[&mpi.source("traffic.c").build().path()]);
    let report = job.report();
    let mut tags: Vec<u64> = (1..=24)
        .chain([21])
        .chain([30, 31, 32].repeat(50))
        .collect();
    tags.sort_unstable();
    for rank in 0..3 {
        let trace = job.trace(rank);
        for (kind, peer) in [(Kind::MpiSend, rank + 1), (Kind::MpiReceive, rank + 2)] {
            let expected = tags.iter().map(|&tag| [peer as u64 % 3, tag, 4 * tag]);
            assert_eq!(messages(&trace, kind), Vec::from_iter(expected), "{kind:?}");
        }
    }
    assert_eq!(report["messages"]["checked"], 3 * tags.len());
    assert_eq!(report["messages"]["early"], 0);

    let trace = job.trace(1);
    let calls = last_calls(&trace);
    for (name, root, ints) in [
        ("MPI_Bcast", Some(2), 5),
        ("MPI_Reduce", Some(1), 6),
        ("MPI_Iallreduce", None, 7),
        ("MPI_Scan", None, 8),
        ("MPI_Reduce_scatter", None, 6),
        ("MPI_Reduce_scatter_block", None, 12),
        ("MPI_Gather", Some(0), 9),
        ("MPI_Gatherv", Some(2), 2),
        ("MPI_Scatter", Some(0), 10),
        ("MPI_Scatterv", Some(0), 2),
        ("MPI_Allgather", None, 33),
        ("MPI_Allgatherv", None, 6),
        ("MPI_Alltoall", None, 36),
        ("MPI_Alltoallv", None, 6),
    ] {
        let peer = root.map_or(0, |root| root + 1);
        assert_eq!(calls[name], [peer, 4 * ints, 3], "{name}");
    }
}

fn many_requests_and_newer_calls_have_their_messages(mpi: Mpi) {
    let newer_tags = if mpi == Mpi::OpenMpi4 { 0..0 } else { 1..5 };
    for binding in ["-Wl,-z,lazy", "-Wl,-z,now"] {
        let program = mpi.source("newer.c").flags([binding]).build();
        let job = mpi.record(2, &[&program.path()]);
        let tags = newer_tags.clone().chain(10..74);
        let expected = Vec::from_iter(tags.map(|tag| [1, tag, 4 * tag]));
        assert_eq!(job.report()["messages"]["checked"], 2 * expected.len());
        let trace = job.trace(0);
        for kind in [Kind::MpiSend, Kind::MpiReceive] {
            assert_eq!(messages(&trace, kind), expected, "{kind:?}");
        }
        if !newer_tags.is_empty() {
            assert_eq!(last_calls(&trace)["MPI_Allgatherv_c"], [0, 4 * 11, 2]);
        }
    }
}

fn fortran_calls_have_the_programs_lines(mpi: Mpi) {
    for binding in ["-DF90", "-DF08"] {
        let program = mpi.source("bindings.F90").flags([binding]).build();
        let job = mpi.record(2, &[&program.path()]);
        let report = job.report();
        for kind in [Kind::MpiSend, Kind::MpiReceive] {
            assert_eq!(messages(&job.trace(0), kind), [[1, 5, 20]], "{binding}");
        }
        let calls = list(&report["sites"])
            .iter()
            .filter(|it| it["kind"] == "mpi");
        let mut calls: Vec<_> = calls
            .map(|it| format!("{} {}", it["name"], it["calls"]))
            .collect();
        calls.sort();
        let expected = [
            ("Allreduce", 21),
            ("Irecv", 18),
            ("Isend", 19),
            ("Waitall", 20),
        ];
        let expected = expected.map(|(name, line)| format!("\"MPI_{name} bindings.F90:{line}\" 2"));
        assert_eq!(calls, expected, "{binding}");
    }
}

fn a_privately_opened_library_is_recorded(mpi: Mpi) {
    let library = mpi.source("shapes.c").flags(["-shared", "-fPIC"]).build();
    let loader = Source::new("programs/mpi/loader.c").build();
    let job = mpi.record(2, &[&loader.path(), &library.path(), &"ring"]);
    assert_eq!(job.report()["messages"]["checked"], 40);
}

fn polling_is_time_in_mpi_and_few_events(mpi: Mpi) {
    let job = mpi.record_shape(2, "polling");
    let poller = &job.report()["ranks"][0];
    let (time, in_mpi) = (number(&poller["seconds"]), number(&poller["mpi_seconds"]));
    // A thread that loses its core between two polls seems to be at work.
    assert!(in_mpi > time / 10.0, "{poller:#}");
    assert!(
        number(&poller["mpi_calls"]) <= time / 100e-6 + 2.0,
        "{poller:#}"
    );
}

fn a_wrapped_call_is_a_site_for_each_caller(mpi: Mpi) {
    let job = mpi.record_shape(2, "wrapped");
    let report = c_tests::report(&job.folder.join("rank-0.gomptrace"));
    let barriers = list(&report["sites"])
        .iter()
        .filter(|it| it["function"] == "MPI_Barrier");
    let calls: BTreeMap<_, _> = barriers
        .map(|it| {
            (
                it["line"].as_u64().max(it["caller"]["line"].as_u64()),
                number(&it["count"]),
            )
        })
        .collect();
    assert_eq!(
        Vec::from_iter(calls.into_values()),
        [1.0, 3.0],
        "{:#}",
        report["sites"]
    );
}

fn samples_in_a_call_do_not_delay_its_message(mpi: Mpi) {
    let report = mpi.record_shape(2, "slow_answer").report();
    assert_eq!(report["messages"]["checked"], 2);
    assert_eq!(report["messages"]["early"], 0);
}
