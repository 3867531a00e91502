//! What GCC 17 added. Its own compiler's programs run only after `scripts/unpack-debian gcc17`.

use c_tests::{Compiler, Runtime, Source, cases, gcc17};

fn calls() -> Source {
    Source::new("programs/newer/gcc17_calls.c").linked()
}

cases! { calls();
    new_calls_share_the_work.ours_only(),
    uses_allocators_outlast_their_descriptors.ours_only().threads(&[2]),
    devices_are_further_than_the_host.ours_only().env("GOMP_RS_DEVICES", "emulated").threads(&[1]),
}

#[test]
fn uses_allocators_on_a_device() {
    let run = calls()
        .build()
        .on(Runtime::Steal)
        .env("GOMP_RS_DEVICES", "emulated");
    run.arg("uses_allocators_outlast_their_descriptors")
        .run()
        .assert_clean();
}

fn compiled() -> Source {
    Source::new("programs/newer/gcc17.c").compiler(Compiler::Gcc17)
}

cases! { compiled();
    constructs_share_their_work,
    a_target_region_makes_its_allocators.threads(&[2]),
}

mod with_calls_for_tools {
    c_tests::cases! { super::compiled().flags(["-fopenmp-ompt=extended"]);
        constructs_share_their_work,
    }
}

#[test]
fn new_routines_answer_as_libgomps() {
    if gcc17().is_some() {
        let program = compiled().build();
        let [theirs, ours] = [Runtime::Libgomp17, Runtime::Steal]
            .map(|it| program.on(it).arg("show_routines").run());
        assert_eq!(ours.assert_clean().stdout, theirs.assert_clean().stdout);
    }
}
