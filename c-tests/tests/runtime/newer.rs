//! What GCC 13 to 16 added, built with GCC 16 and compared with its libgomp.

use c_tests::{Compiler, Run, Runtime, Source, cases, gcc16};

fn additions() -> Source {
    Source::new("programs/newer/additions.c").compiler(Compiler::Gcc16)
}

cases! { additions();
    inoutset_tasks_follow_readers_and_precede_them,
    inoutset_tasks_run_together.threads(&[2, 7]),
    all_memory_orders_every_task_with_a_dependence,
    taskwait_nowait_links_tasks_without_waiting,
    a_long_chain_of_taskwaits_with_nowait,
    in_explicit_task_tells_the_innermost_task,
    asynchronous_copies_follow_their_dependences,
    special_device_numbers_name_the_host.threads(&[2]),
    thread_limit_applies_to_a_target_region.threads(&[2]),
    a_target_region_calls_through_a_pointer.threads(&[2]).unrecorded(),
    doacross_takes_the_new_spelling.threads(&[1, 2]),
    the_allocate_directive_aligns,
    interop_without_a_stream_ignores_nowait,
}

#[track_caller]
fn assert_same_output(source: Source, prepare: impl Fn(Run) -> Run) {
    if gcc16().is_none() {
        return;
    }
    let program = source.build();
    let [theirs, ours] =
        [Runtime::Libgomp16, Runtime::Steal].map(|it| prepare(program.on(it)).run());
    assert!(!theirs.assert_clean().stdout.is_empty());
    let differences: Vec<_> = (theirs
        .stdout
        .lines()
        .zip(ours.assert_clean().stdout.lines()))
    .enumerate()
    .filter(|(_, (theirs, ours))| theirs != ours)
    .collect();
    assert!(ours.stdout == theirs.stdout, "{differences:#?}\n{ours}");
}

#[test]
fn device_numbers_and_uids() {
    assert_same_output(additions(), |run| run.arg("show_devices"));
}

#[test]
fn interop_objects() {
    assert_same_output(additions(), |run| run.arg("show_interop"));
}

#[test]
fn pinned_and_managed_allocators() {
    assert_same_output(additions(), |run| run.arg("show_gnu_allocators"));
}

#[test]
fn omp_allocator_takes_memory_spaces_and_traits() {
    for value in [
        "omp_high_bw_mem_alloc",
        "ompx_gnu_pinned_mem_alloc",
        "omp_large_cap_mem_space",
        "omp_default_mem_space:alignment=512",
        "omp_low_lat_mem_space:pool_size=4096,fallback=null_fb",
        "omp_default_mem_space:sync_hint=private,access=all,pinned=false,partition=nearest",
    ] {
        assert_same_output(additions(), |run| {
            run.arg("show_default_allocator")
                .env("OMP_ALLOCATOR", value)
        });
    }
}

#[test]
fn fortran_allocators_and_new_calls() {
    let source = Source::new("programs/newer/allocators.f90").compiler(Compiler::Gcc16);
    assert_same_output(source.flags(["-fopenmp-allocators"]), |run| run.threads(7));
}

#[test]
fn the_invalid_device_ends_the_program() {
    if gcc16().is_none() {
        return;
    }
    let program = additions().build();
    let [theirs, ours] = [Runtime::Libgomp16, Runtime::Steal]
        .map(|runtime| program.on(runtime).arg("use_the_invalid_device").run());
    assert!(!theirs.status.success(), "{theirs}");
    assert_eq!((ours.status, &ours.stdout), (theirs.status, &theirs.stdout));
    ours.assert_one_message("device");
}
