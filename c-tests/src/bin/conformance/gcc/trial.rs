//! Runs one test on stock libgomp and on ours, and judges each run.

use super::{build::Builder, device::Device, directives::Directives, suite::Test};
use crate::{comparison::Comparison, verdict::Verdict};
use anyhow::Result;
use c_tests::{Run, Runtime, mock_cuda_calls, mock_cuda_dir, scratch_dir};
use std::{
    env,
    path::{Path, PathBuf},
    process::ExitStatus,
    sync::LazyLock,
};

/// Lines of a test's name and, after a space, what ThreadSanitizer rightly reports of it.
const RACES: &str = include_str!("races.txt");
const REPORT: &str = "SUMMARY: ThreadSanitizer";

static STAND_IN: LazyLock<PathBuf> = LazyLock::new(mock_cuda_dir);

fn has_race(test: &Test) -> bool {
    (RACES.lines()).any(|line| line.split(' ').next() == Some(&test.name))
}

/// What is the same for each of GCC's tests.
pub struct Trial<'a> {
    pub comparison: &'a Comparison,
    pub builder: Builder,
    pub stock: Runtime,
    pub device: Option<Device>,
}

impl Trial<'_> {
    pub fn judge(&self, test: &Test) -> Result<Verdict> {
        if let Some(reason) = &test.directives.skip {
            return Ok(Verdict::Skipped(reason.clone()));
        }
        let program = match self.builder.build(test) {
            Ok(program) => program,
            Err(error) => return Ok(Verdict::not_built(&error)),
        };
        let has_stock = self.device != Some(Device::Emulated) && !self.comparison.sanitize;
        let stock = has_stock.then_some(self.stock);
        // Stock's calls are needed each time, so no earlier pass may stand in for its run.
        let logs = (self.device == Some(Device::StandIn)).then(scratch_dir);
        let log = |runtime| Some(logs.as_ref()?.path().join(format!("{runtime:?}")));
        let beside = log(self.stock).unwrap_or(program.clone());
        self.comparison.verdict(stock, &beside, |runtime| {
            let mut run = self.prepare(test, &program, runtime);
            if let Some(log) = log(runtime) {
                run = (run.env("MOCK_LOG", log)).env("LD_LIBRARY_PATH", &*STAND_IN);
                run = run.env("MOCK_PAGEABLE", "1");
            }
            self.comparison.failure(run, runtime, |outcome, _| {
                let output = format!("{}{}", outcome.stdout, outcome.stderr);
                if let Some(summary) = output.lines().find(|it| it.starts_with(REPORT)) {
                    return Ok((!has_race(test)).then(|| summary.to_owned()));
                }
                let why = why_failed(outcome.status, &output, &test.directives)?;
                Ok(why.or_else(|| first_difference(&log(self.stock)?, &log(runtime)?)))
            })
        })
    }

    fn prepare(&self, test: &Test, program: &Path, runtime: Runtime) -> Run {
        let mut run = self.comparison.prepare(program, runtime);
        if self.comparison.sanitize {
            // libgfortran takes the locks of its files in both orders.
            run = run.sanitized("halt_on_error=1 allocator_may_return_null=1 detect_deadlocks=0");
        }
        if let Some(device) = self.device {
            run = run.env("GOMP_RS_DEVICES", device.setting());
            // NVIDIA's driver may be found only through this.
            let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            run = run.env("LD_LIBRARY_PATH", libraries);
            if runtime == self.stock {
                // Only the libgomp that the program was linked with knows the plugin.
                run = run.env("LD_PRELOAD", "");
            }
        }
        for (name, value) in &test.directives.environment {
            run = run.env(name, value);
        }
        if runtime == self.stock {
            // libgomp's long spin crawls when tests share the cores.
            run = run.env("GOMP_SPINCOUNT", "1000");
        }
        run
    }
}

fn first_difference(stock_log: &Path, log: &Path) -> Option<String> {
    let (expected, calls) = (mock_cuda_calls(stock_log), mock_cuda_calls(log));
    let mut pairs =
        (0..expected.len().max(calls.len())).map(|at| (calls.get(at), expected.get(at)));
    let (ours, stock) = pairs.find(|(ours, stock)| ours != stock)?;
    Some(format!(
        "the driver got {ours:?}, and from libgomp {stock:?}"
    ))
}

fn why_failed(status: ExitStatus, output: &str, directives: &Directives) -> Result<Option<String>> {
    // A crash is not the failure that `dg-shouldfail` asks for.
    let ended_well = status
        .code()
        .is_some_and(|code| (code != 0) == directives.should_fail);
    // In Tcl's regular expressions a dot matches a line end too.
    let expected_output = regex_lite::Regex::new(&format!("(?s){}", directives.output))?;
    Ok(if output.contains("from LD_PRELOAD cannot be preloaded") {
        Some("the loader refused the runtime".to_owned())
    } else if !ended_well {
        Some(format!("ended with {status}"))
    } else if !expected_output.is_match(output) {
        Some(format!("its output does not match {:?}", directives.output))
    } else {
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::process::ExitStatusExt;

    fn passes(wait_status: i32, output: &str, directives: &Directives) -> bool {
        let status = ExitStatus::from_raw(wait_status);
        why_failed(status, output, directives).unwrap().is_none()
    }

    const EXIT_1: i32 = 1 << 8;

    #[test]
    fn a_plain_test_must_succeed_on_the_runtime_it_was_given() {
        let plain = Directives::default();
        assert!(passes(0, "", &plain));
        assert!(!passes(EXIT_1, "", &plain));
        assert!(!passes(libc::SIGABRT, "", &plain));
        assert!(!passes(
            0,
            "object 'x' from LD_PRELOAD cannot be preloaded",
            &plain
        ));
    }

    #[test]
    fn a_test_that_should_fail_must_exit_with_its_message() {
        let failing = Directives {
            should_fail: true,
            output: "first.*last".to_owned(),
            ..Directives::default()
        };
        assert!(passes(EXIT_1, "first\nlast", &failing));
        assert!(!passes(EXIT_1, "first", &failing));
        assert!(!passes(0, "first\nlast", &failing));
        assert!(!passes(libc::SIGSEGV, "first\nlast", &failing));
    }
}
