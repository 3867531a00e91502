//! What a child of `fork` can do with its parent's devices.

use c_tests::{Run, Runtime};

use crate::{GPU_DRIVERS, emulated, mocked, source};

fn on_emulated(case: &str) -> Run {
    emulated(&source("forking.c").build(), Runtime::Steal).arg(case)
}

fn on_gpus(case: &str) -> Run {
    mocked(&source("forking.c").build(), "cuda").arg(case)
}

#[test]
fn a_child_never_inherits_a_lock() {
    let run = || on_emulated("at_any_moment");
    run().run().assert_clean();
    run().env("GOMP_RS_HYBRID", "1").run().assert_clean();
    run().env("GOMP_RS_DEVICES", "auto").run().assert_clean();
}

#[test]
fn a_child_undoes_what_other_threads_had_under_way() {
    on_emulated("during_a_copy").run().assert_clean();
    on_emulated("during_a_region").run().assert_clean();
    on_emulated("while_a_pointer_is_attached")
        .run()
        .assert_clean();
}

#[test]
fn a_child_leaves_a_half_started_driver_alone() {
    on_gpus("while_the_driver_starts").run().assert_clean();
}

#[test]
fn a_child_is_told_that_it_cannot_use_its_parents_gpu() {
    let program = source("gpu.c").offloading().build();
    for driver in GPU_DRIVERS {
        let outcome = mocked(&program, driver)
            .arg("a_child_uses_its_parents_gpu")
            .run();
        (outcome.assert_success()).assert_one_message("a forked child cannot use");
    }
}
