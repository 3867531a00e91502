//! A program's own threads and processes, when they outnumber its CPUs.

use c_tests::{Program, Source, gomprof, report, scratch_dir};

#[test]
fn each_way_to_have_too_many_threads_gets_its_own_remedy() {
    let program = Source::new("programs/profiler/crowded.c").build();
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status
        .lines()
        .find(|it| it.starts_with("Cpus_allowed_list"));
    let cpu = allowed.unwrap().rsplit(['\t', ',', '-']).next().unwrap();
    for (case, remedy) in [
        (
            "one_team",
            "Set OMP_THREAD_LIMIT=1, or allow the process more CPUs",
        ),
        ("clients", "open regions from fewer threads at once"),
        ("processes", "start fewer processes"),
    ] {
        let dir = scratch_dir();
        let run = Program::at("taskset")
            .bare()
            .args(["-c", cpu])
            .arg(gomprof());
        let run = run.current_dir(&dir).args(["run", "-o", "t.%p"]);
        run.arg(program.path()).arg(case).run().assert_success();
        let trace = std::fs::read_dir(&dir).unwrap().next().unwrap().unwrap();
        for trace in [trace.path(), dir.path().join("t.%p")] {
            let findings = report(&trace)["findings"].take();
            let mut all = findings.as_array().unwrap().iter();
            let finding = all.find(|it| it["kind"] == "oversubscribed");
            assert!(
                finding.is_some_and(|it| it.to_string().contains(remedy)),
                "{case}: {findings:#}"
            );
        }
    }
}
