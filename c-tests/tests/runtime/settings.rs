//! Variables as people type them, rightly and wrongly.

use c_tests::{Outcome, Program, Runtime, Source, gcc16};

fn show(runtime: Runtime, variables: &[(&str, &str)]) -> Outcome {
    let run = Source::new("programs/settings/show.c").build().on(runtime);
    let run = variables
        .iter()
        .fold(run, |run, (name, value)| run.env(name, value));
    run.arg("show").run()
}

/// A variable, a value for it, and a line that the program then prints.
const VALID: &[(&str, &str, &str)] = &[
    ("OMP_NUM_THREADS", "13", "max_threads 13"),
    ("OMP_NUM_THREADS", "3, 5", "inner_max_threads 5"),
    ("OMP_DYNAMIC", "true", "dynamic 1"),
    ("OMP_MAX_ACTIVE_LEVELS", "4", "max_active_levels 4"),
    ("OMP_NESTED", "true", "max_active_levels 255"),
    ("OMP_THREAD_LIMIT", "9", "thread_limit 9"),
    ("OMP_CANCELLATION", "true", "cancellation 1"),
    ("OMP_MAX_TASK_PRIORITY", "6", "max_task_priority 6"),
    ("OMP_PROC_BIND", "spread, close", "proc_bind 4"),
    ("OMP_PLACES", "threads(1)", "num_places 1"),
    ("OMP_DEFAULT_DEVICE", "2", "default_device 2"),
    ("OMP_NUM_TEAMS", "5", "max_teams 5"),
    ("OMP_TEAMS_THREAD_LIMIT", "5", "teams_thread_limit 5"),
    ("OMP_SCHEDULE", "guided , 7", "chunk 7"),
    ("OMP_SCHEDULE", "monotonic:dynamic", "schedule 2147483650"),
    ("OMP_SCHEDULE", "nonmonotonic : guided", "schedule 3"),
    ("OMP_STACKSIZE", "20 m", "stack_mib 20"),
    ("OMP_STACKSIZE", "3072", "stack_mib 3"),
    ("GOMP_STACKSIZE", "5120", "stack_mib 5"),
    ("OMP_WAIT_POLICY", "active", "dynamic 0"),
    ("OMP_WAIT_POLICY", "passive", "dynamic 0"),
    ("GOMP_SPINCOUNT", "10k", "dynamic 0"),
    ("GOMP_SPINCOUNT", "infinite", "dynamic 0"),
    ("GOMP_RS_SCHEDULER", "global", "dynamic 0"),
];

#[test]
fn valid_values_mean_what_they_do_to_libgomp_in_any_case_and_spacing() {
    for &(name, value, line) in VALID {
        let stock = show(Runtime::Libgomp, &[(name, value)]);
        assert!(stock.stdout.lines().any(|it| it == line), "{stock}");
        for spelling in [value.into(), format!(" \t{} \r\n", value.to_uppercase())] {
            let ours = show(Runtime::Steal, &[(name, &spelling)]);
            assert_eq!(ours.assert_clean().stdout, stock.stdout, "{ours}");
        }
    }
}

/// A variable, a value that it cannot take, and a word from the valid ones.
const INVALID: &[(&str, &str, &str)] = &[
    ("OMP_NUM_THREADS", "0", ""),
    ("OMP_NUM_THREADS", "-2", ""),
    ("OMP_NUM_THREADS", "4,x", ""),
    ("OMP_NUM_THREADS", "99999999999999999999999", ""),
    ("OMP_NUM_THREADS", "two\nlines", ""),
    ("OMP_DYNAMIC", "maybe", "true"),
    ("OMP_NESTED", "2", "true"),
    ("OMP_MAX_ACTIVE_LEVELS", "-1", ""),
    ("OMP_THREAD_LIMIT", "none", ""),
    ("OMP_CANCELLATION", "sometimes", "true"),
    ("OMP_MAX_TASK_PRIORITY", "high", ""),
    ("OMP_PROC_BIND", "near", "spread"),
    ("OMP_PLACES", "{0", "cores"),
    ("OMP_DEFAULT_DEVICE", "gpu", ""),
    ("OMP_NUM_TEAMS", "1.5", ""),
    ("OMP_TEAMS_THREAD_LIMIT", "x", ""),
    ("OMP_SCHEDULE", "fast", "guided"),
    ("OMP_STACKSIZE", "8 parsecs", ""),
    ("OMP_STACKSIZE", "99999999999999999G", ""),
    ("OMP_WAIT_POLICY", "lazy", "passive"),
    ("OMP_ALLOCATOR", "malloc", "omp_default_mem_alloc"),
    ("OMP_TARGET_OFFLOAD", "please", "mandatory"),
    ("OMP_DISPLAY_ENV", "loud", "verbose"),
    ("OMP_DISPLAY_AFFINITY", "loud", "true"),
    ("GOMP_STACKSIZE", "big", ""),
    ("GOMP_SPINCOUNT", "lots", "infinite"),
    ("GOMP_CPU_AFFINITY", "3-", ""),
    ("GOMP_RS_SCHEDULER", "fastest", "steal"),
];

#[test]
fn an_invalid_value_gets_one_warning_and_the_default() {
    let defaults = show(Runtime::Steal, &[]);
    for &(name, value, valid) in INVALID {
        let outcome = show(Runtime::Steal, &[(name, value)]);
        outcome.assert_success().assert_one_message(name);
        assert!(outcome.stderr.to_lowercase().contains(valid), "{outcome}");
        assert_eq!(outcome.stdout, defaults.stdout, "{outcome}");
    }
}

#[test]
fn device_suffixes_reach_the_host_as_in_libgomp_16() {
    if gcc16().is_none() {
        return;
    }
    let settings: [&[(&str, &str)]; 5] = [
        &[
            ("OMP_NUM_THREADS_ALL", "11"),
            ("OMP_SCHEDULE_ALL", "guided,4"),
        ],
        &[("OMP_NUM_THREADS_ALL", "11"), ("OMP_NUM_THREADS", "5")],
        &[("OMP_NUM_THREADS_DEV", "11"), ("OMP_NUM_TEAMS_DEV_0", "3")],
        &[
            ("OMP_NUM_TEAMS_ALL", "3"),
            ("OMP_TEAMS_THREAD_LIMIT_ALL", "4"),
        ],
        &[("OMP_STACKSIZE_ALL", "3M"), ("OMP_THREAD_LIMIT_ALL", "6")],
    ];
    for variables in settings {
        let ours = show(Runtime::Steal, variables);
        let theirs = show(Runtime::Libgomp16, variables);
        assert_eq!(ours.assert_clean().stdout, theirs.stdout, "{variables:?}");
    }
}

#[test]
fn workers_stacks_follow_the_limit_and_do_not_shrink_without_one() {
    let program = Source::new("programs/settings/show.c").build();
    for (setting, mebibytes) in [
        ("ulimit -s unlimited", 8.0),
        ("ulimit -s 3072", 3.0),
        ("ulimit -s unlimited && export OMP_STACKSIZE=1M", 1.0),
    ] {
        let script = format!("{setting} && exec \"$0\" show");
        let shell = Program::at("sh").on(Runtime::Steal).args(["-c", &script]);
        let outcome = shell.arg(program.path()).run();
        assert_eq!(outcome.assert_clean().number("stack_mib"), mebibytes);
    }
}

#[test]
fn display_env_names_this_runtime_on_stderr() {
    let outcome = show(Runtime::Steal, &[("OMP_DISPLAY_ENV", "true")]);
    let version = env!("CARGO_PKG_VERSION");
    for text in [
        "OPENMP DISPLAY ENVIRONMENT BEGIN",
        "OMP_NUM_THREADS",
        "gomp-rs",
        version,
    ] {
        assert!(outcome.stderr.contains(text), "no {text}: {outcome}");
    }
    assert_eq!(outcome.stdout, show(Runtime::Steal, &[]).stdout);
}
