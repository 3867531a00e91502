//! A model of large machines: counts of writes to cache lines that several threads use.

use c_tests::{Source, counting_library};

/// The writes per construct: in all, and to the busiest line.
fn shared_writes(case: &str, threads: usize) -> (f64, f64) {
    let program = Source::new("programs/scheduler/contention.c").build();
    let run = program.bare().env("LD_PRELOAD", counting_library());
    let outcome = run.threads(threads).arg(case).run();
    let line = outcome.assert_clean().stdout.trim();
    println!("{case} on {threads} threads: {line}");
    let (total, busiest) = line.split_once(' ').unwrap();
    (total.parse().unwrap(), busiest.parse().unwrap())
}

#[test]
fn no_line_takes_more_than_a_logarithmic_number_of_writes_per_barrier_or_region() {
    for case in ["barriers", "regions"] {
        for threads in [16, 64, 256] {
            let (total, busiest) = shared_writes(case, threads);
            assert!(total >= threads as f64 / 2.0, "{case}: the count works");
            assert!(busiest <= 1.0 + threads.ilog2() as f64, "{case}: {busiest}");
        }
    }
}

#[test]
fn writes_per_task_stay_few_in_large_teams() {
    /// Queueing, stealing and finishing a task, and a sleep and a wake-up around it, which vary
    /// with timing. The two larger teams leave no room under this for a write per thread.
    const MOST: f64 = 60.0;
    for case in ["tasks_of_one_producer", "tasks_in_a_tree"] {
        for threads in [16, 64, 256] {
            let (total, _) = shared_writes(case, threads);
            assert!((1.0..MOST).contains(&total), "{case} on {threads}: {total}");
        }
    }
}
