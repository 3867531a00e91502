//! A quick run of the random programs under preemptions. `random run --simulated` is the long one.

use c_tests::Compiler;
use c_tests::random::Batch;

const PROGRAMS: u64 = 15;

fn check(batches: u64, compiler: Compiler) {
    for index in 0..batches {
        let batch = Batch {
            compiler,
            ..Batch::nth(index, PROGRAMS).simulated()
        };
        let tasks = batch.check().unwrap_or_else(|error| panic!("{error}"));
        assert!(tasks > 0, "{batch:?}");
    }
}

#[test]
fn random_programs_obey_the_model() {
    check(22, Compiler::System);
}

#[test]
fn random_programs_obey_the_model_when_clang_builds_them() {
    check(8, Compiler::Llvm19);
}

/// With the fault, a thread that waits for its own tasks does not look at them once more after it
/// has said that it will sleep.
#[test]
fn a_planted_lost_wake_up_is_caught_and_replays() {
    // Any change to the runtime moves the preemptions, and about one batch in twenty then misses it.
    let mut caught = 0;
    for index in [0, 6, 8, 10, 14] {
        let batch = Batch::nth(index, 100).simulated();
        let run = || {
            let seeds = [batch.first_seed, batch.programs].map(|it| it.to_string());
            let planted = batch.prepare().env("SIMULATED_LOST_WAKE_UP", "1");
            planted.arg("check").args(seeds).run()
        };
        let (outcome, replay) = (run(), run());
        if outcome.status.success() {
            continue;
        }
        caught += 1;
        assert!(outcome.stderr.contains("the program hangs"), "{outcome}");
        let mut stacks = outcome.stderr.split("\n\n");
        assert!(
            stacks.any(|it| it.contains("asleep at") && it.contains("task/idle.rs")),
            "{outcome}"
        );
        assert_eq!(
            (outcome.stdout, outcome.stderr),
            (replay.stdout, replay.stderr)
        );
    }
    assert!(caught >= 3, "only {caught} of 5 batches hung");
}
