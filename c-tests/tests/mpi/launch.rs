//! The ways to start a job, and what a rank takes from its launcher.

use c_tests::{Source, gomprof, library, report, run_gomprof, scratch_dir};
use serde_json::json;

use crate::{Job, Mpi, assert_notice, finding, list};

under_both! {
    the_variable_alone_gives_a_trace_for_each_rank,
    ranks_keep_to_their_core_and_are_named_if_they_share_it,
    one_rank_may_be_recorded_alone,
    a_rank_that_cannot_write_its_trace_holds_up_no_other,
}

fn the_variable_alone_gives_a_trace_for_each_rank(mpi: Mpi) {
    let folder = scratch_dir();
    let launcher = mpi.launcher(2).arg("env");
    let run = launcher
        .arg(format!("LD_PRELOAD={}", library().display()))
        .arg(format!("GOMP_RS_TRACE={}/%r", folder.path().display()));
    let program = mpi.source("shapes.c").build();
    run.arg(program.path()).arg("ring").run().assert_success();
    let report = report(folder.path());
    assert_eq!(
        (&report["size"], &report["threads"]),
        (&json!(2), &json!(4))
    );
    assert_notice(folder.path(), "Ranks 0-1: no MPI call was recorded");
}

fn ranks_keep_to_their_core_and_are_named_if_they_share_it(mpi: Mpi) {
    // SAFETY: the call has no arguments.
    let cpu = unsafe { libc::sched_getcpu() };
    let bound = || mpi.launcher(2).args(["taskset", "-c", &cpu.to_string()]);
    let program = mpi.source("shapes.c").build();
    let job = Job::record(bound(), &[&program.path(), &"threads"]);
    assert_eq!(job.outcome.stdout, "1\n1\n");
    let report = job.report();
    assert_eq!(report["ranks"][1]["cpus"], json!([cpu]));
    assert_eq!(finding(&report, "shared_cores")["ranks"], json!([0, 1]));
}

fn one_rank_may_be_recorded_alone(mpi: Mpi) {
    let program = mpi.source("shapes.c").build();
    let launcher = mpi.launcher(1).arg(program.path());
    let launcher = launcher.args(["ring", ":", "-n", "1", "env", "GOMP_RS_MPI_SYNC=false"]);
    let report = Job::record(launcher, &[&program.path(), &"ring"]).report();
    assert_eq!(report["missing_ranks"], json!([0]));
    assert_eq!(report["messages"]["sent"], 20);
}

fn a_rank_that_cannot_write_its_trace_holds_up_no_other(mpi: Mpi) {
    let folder = scratch_dir();
    std::fs::create_dir(folder.path().join("0")).unwrap();
    let variable = format!("GOMP_RS_TRACE={}/%r", folder.path().display());
    let run = mpi.launcher(2).arg("env").arg(variable).arg(gomprof());
    let program = mpi.source("shapes.c").build();
    let outcome = run
        .args(["exec", "--"])
        .arg(program.path())
        .arg("ring")
        .run();
    assert!(
        outcome
            .assert_success()
            .stderr
            .contains("cannot write the trace")
    );
    assert_eq!(report(folder.path())["messages"]["received"], 20);
}

#[test]
fn mpich_gives_the_rank_through_its_port_too() {
    if Mpi::Mpich.is_installed() {
        // Its ranks connect to the launcher by this name.
        let launcher = Mpi::Mpich
            .launcher(2)
            .args(["-pmi-port", "-localhost", "127.0.0.1"]);
        let program = Mpi::Mpich.source("shapes.c").build();
        let report = Job::record(launcher, &[&program.path(), &"ring"]).report();
        assert_eq!(report["size"], 2);
        assert_eq!(report["messages"]["checked"], 40);
    }
}

fn without_mpi() -> c_tests::Program {
    Source::new("programs/profiler/calls.c").build()
}

#[test]
fn slurms_variables_give_the_rank_and_the_job() {
    let (_, _, folder) = (library(), c_tests::mpi_layer(), scratch_dir());
    for (job, rank) in [("71", "0"), ("71", "2"), ("70", "1")] {
        let run = run_gomprof()
            .env("SLURM_JOB_ID", job)
            .env("SLURM_PROCID", rank);
        let run = run.env("SLURM_STEP_NUM_TASKS", "3").args(["run", "-o"]);
        let run = run.arg(folder.path()).arg("--").arg(without_mpi().path());
        run.args(["all_calls", "unused"]).run().assert_success();
    }
    let report = report(folder.path());
    assert!(
        list(&report["ranks"])
            .iter()
            .map(|it| &it["rank"])
            .eq([0, 2].iter())
    );
    assert_notice(folder.path(), "rank-1.gomptrace: it is from another job");
}

#[test]
fn outside_a_job_the_layer_is_not_loaded() {
    let _ = (library(), c_tests::mpi_layer());
    let maps = run_gomprof()
        .args(["exec", "--", "cat", "/proc/self/maps"])
        .run();
    let maps = &maps.assert_clean().stdout;
    assert!(maps.contains("libgomp_rs.so") && !maps.contains("libgomp_rs_mpi.so"));
}
