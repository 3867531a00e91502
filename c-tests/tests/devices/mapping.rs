//! The rules of mapping, which hold whatever the driver.

use c_tests::{Case, Compiler, Run, Runtime, gcc16};

use crate::{GPU_DRIVERS, emulated, mocked, source};

/// One run on each driver, and one that is recorded.
fn on_devices(file: &str, prepare: impl Fn(Run) -> Run) {
    let plain = source(file).build();
    for (runtime, threads) in [
        (Runtime::Steal, 1),
        (Runtime::Steal, 7),
        (Runtime::Global, 3),
    ] {
        let run = prepare(emulated(&plain, runtime));
        run.threads(threads).run().assert_clean();
    }
    let offloading = source(file).offloading().build();
    for driver in GPU_DRIVERS {
        let run = || prepare(mocked(&offloading, driver));
        run().threads(4).run().assert_clean();
        let recorded = run().threads(2).record();
        recorded.outcome.assert_clean();
        recorded.report();
    }
}

macro_rules! anywhere {
    ($($name:ident,)*) => {$(
        #[test]
        fn $name() {
            let name = stringify!($name);
            let on_host = Case::new(source("anywhere.c"), name).threads(&[1, 7]);
            on_host.env("OMP_CANCELLATION", "true").check();
            on_devices("anywhere.c", |run| run.arg(name).env("OMP_CANCELLATION", "true"));
        }
    )*};
}

anywhere! {
    firstprivate_values_are_taken_when_the_construct_is_met,
    dependences_order_regions_movements_and_tasks,
    regions_outside_any_team_end_by_the_taskwait,
    a_thread_ends_after_its_regions,
    threads_share_one_mapping,
    each_thread_ends_its_own_data_regions,
    kernels_of_different_shapes_keep_their_teams,
    a_cancelled_taskgroup_outlasts_its_regions,
    volumes_move_between_all_devices,
}

#[test]
fn after_a_deferred_region_a_detached_task_lets_its_creator_go_on() {
    let name = "after_a_deferred_region_a_detached_task_lets_its_creator_go_on";
    Case::new(source("anywhere.c"), name).threads(&[1]).check();
}

/// Through NVIDIA's plugin it is not, on libgomp either.
#[test]
fn a_region_outside_any_team_is_deferred() {
    let name = "a_region_outside_any_team_is_deferred";
    Case::new(source("anywhere.c"), name)
        .threads(&[1, 7])
        .check();
    let program = source("anywhere.c").offloading().build();
    for devices in ["emulated", "cuda"] {
        mocked(&program, devices).arg(name).run().assert_clean();
    }
}

/// GCC's plugin also says why, as it does under libgomp.
#[test]
fn too_much_memory_is_null() {
    let program = source("separate.c").offloading().build();
    for devices in ["emulated", "auto", "cuda"] {
        let run = mocked(&program, devices).arg("too_much_memory_is_null");
        run.run().assert_success();
    }
}

macro_rules! separate {
    ($($name:ident,)*) => {$(
        #[test]
        fn $name() {
            on_devices("separate.c", |run| run.arg(stringify!($name)));
        }
    )*};
}

separate! {
    data_moves_only_as_the_clauses_say,
    references_are_counted,
    members_and_pointers_are_followed,
    a_section_may_start_before_its_pointer,
    a_pointer_to_unmapped_data_is_null_before_gcc_14,
    device_pointers_reach_the_same_data,
    the_default_device_is_the_tasks_own,
}

macro_rules! newer {
    ($($name:ident,)*) => {$(
        #[test]
        fn $name() {
            if gcc16().is_some() {
                let program = source("newer.c").compiler(Compiler::Gcc16).build();
                emulated(&program, Runtime::Steal).arg(stringify!($name)).run().assert_clean();
            }
        }
    )*};
}

newer! {
    an_iterator_maps_each_row,
    a_section_is_reached_through_a_member_that_is_mapped_already,
    a_pointer_to_unmapped_data_keeps_its_value,
    a_device_can_access_what_was_allocated_on_it,
}

#[test]
fn fortran_descriptors_follow_their_arrays() {
    on_devices("arrays.f90", |run| run);
}

#[test]
fn an_array_is_present_if_its_descriptor_is() {
    if gcc16().is_some() {
        let program = source("present.f90").compiler(Compiler::Gcc16).build();
        emulated(&program, Runtime::Steal).run().assert_clean();
    }
}

#[test]
fn a_firstprivate_array_is_copied_with_its_descriptor() {
    if gcc16().is_none() {
        return;
    }
    let program = source("private.f90").compiler(Compiler::Gcc16).build();
    // libgomp 16 is no standard here: it gets the `nowait` region wrong.
    for run in [
        program.on(Runtime::Steal),
        emulated(&program, Runtime::Steal),
    ] {
        run.run().assert_clean();
    }
}

#[test]
fn variables_choose_the_default_device() {
    for (name, value) in [
        ("OMP_DEFAULT_DEVICE", "1"),
        ("OMP_TARGET_OFFLOAD", "mandatory"),
    ] {
        let case = "the_default_device_is_the_tasks_own";
        on_devices("separate.c", |run| run.arg(case).env(name, value));
    }
}

fn on_emulated(case: &str) -> Run {
    emulated(&source("separate.c").build(), Runtime::Steal).arg(case)
}

#[test]
fn every_thread_of_a_region_knows_its_device() {
    let run = on_emulated("every_thread_of_a_region_knows_its_device");
    run.threads(4).run().assert_clean();
}

#[test]
fn a_forked_child_runs_deferred_regions() {
    let run = || on_emulated("a_forked_child_runs_deferred_regions");
    run().run().assert_clean();
    run().record().outcome.assert_clean();
}

#[test]
fn a_library_brings_its_variables() {
    for clause in ["-DTO", "-DLINK"] {
        let library = source("library.c")
            .flags([clause, "-shared", "-fPIC"])
            .build();
        let run = on_emulated("a_library_brings_and_takes_its_image");
        run.arg(library.path()).run().assert_clean();
    }
}

#[test]
fn an_overlapping_map_names_its_site() {
    let outcome = on_emulated("overlapping_maps").run();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    outcome.assert_one_message("at overlapping_maps._omp_fn.");
    outcome.assert_one_message("overlap the 24 bytes");
}

#[test]
fn disabled_offloading_leaves_only_the_host() {
    let run = on_emulated("say_where_it_ran").env("OMP_TARGET_OFFLOAD", "disabled");
    assert_eq!(run.run().assert_clean().stdout, "host\n");
}

#[test]
fn the_devices_are_named_as_people_type_them() {
    for value in ["emulated", " Emulated : 3 ", "EMULATED:64\r\n"] {
        let run = on_emulated("say_where_it_ran").env("GOMP_RS_DEVICES", value);
        assert_eq!(run.run().assert_clean().stdout, "device\n");
    }
    let run = on_emulated("say_where_it_ran").env("GOMP_RS_DEVICES", "gpu");
    assert_eq!(run.run().assert_one_message("emulated:N").stdout, "host\n");
}
