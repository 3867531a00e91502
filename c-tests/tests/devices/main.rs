//! Target constructs on the host, on emulated devices, and on a stand-in for NVIDIA's driver.

mod cuda;
mod fallback;
mod forking;
mod hybrid;
mod mapping;
mod openacc;
mod plugins;
mod profile;

use c_tests::{Outcome, Program, Run, Runtime, Source, mock_cuda_dir, workspace_root};

fn source(name: &str) -> Source {
    Source::new(format!("programs/devices/{name}"))
}

fn emulated(program: &Program, runtime: Runtime) -> Run {
    program.on(runtime).env("GOMP_RS_DEVICES", "emulated:2")
}

/// The values of `GOMP_RS_DEVICES` for the two drivers of GPUs.
const GPU_DRIVERS: [&str; 2] = ["auto", "cuda"];

fn with_mock(run: Run) -> Run {
    let run = run.env("MOCK_GPUS", "2").env("CUDA_CACHE_DISABLE", "1");
    run.env("LD_LIBRARY_PATH", mock_cuda_dir())
}

/// Under `auto`, the program finds its plugin only if it was built with [`Source::offloading`].
fn mocked(program: &Program, driver: &str) -> Run {
    with_mock(program.on(Runtime::Steal)).env("GOMP_RS_DEVICES", driver)
}

/// With GCC 12's plugin at hand, as if it were installed.
fn with_plugin(run: Run) -> Run {
    let triplet = format!("{}-linux-gnu", std::env::consts::ARCH);
    let plugins = workspace_root()
        .join("target/peers/nvptx/usr/lib")
        .join(triplet);
    run.env(
        "LD_LIBRARY_PATH",
        std::env::join_paths([mock_cuda_dir(), plugins]).unwrap(),
    )
}

fn counted(run: Run) -> Outcome {
    let outcome = run.env("MOCK_COUNTS", "1").run();
    outcome.assert_clean();
    outcome
}

#[track_caller]
fn assert_stops(run: Run, subjects: &[&str]) {
    let outcome = run.run();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    for subject in subjects {
        outcome.assert_one_message(subject);
    }
}
