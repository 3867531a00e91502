//! Recording does not change the schedule.

use c_tests::{Runtime, Source};

#[test]
fn a_team_of_one_runs_the_same_chunks_and_tasks_in_the_same_order() {
    let program = Source::new("programs/profiler/schedule.c").build();
    for runtime in Runtime::OURS {
        for case in ["chunks", "taskloop", "tasks"] {
            let plain = program.on(runtime).arg(case).run();
            let expected = &plain.assert_clean().stdout;
            assert!(expected.lines().count() > 10, "{plain}");
            for detail in ["auto", "full"] {
                let run = program.on(runtime).env("GOMP_RS_TRACE_DETAIL", detail);
                let recorded = run.arg(case).record().outcome;
                let is_same = recorded.assert_clean().stdout == *expected;
                assert!(is_same, "{case} differs on {runtime:?} at {detail}");
            }
        }
    }
}
