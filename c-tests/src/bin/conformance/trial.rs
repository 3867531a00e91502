//! Runs one test on stock libgomp and on ours, and judges each run.

use crate::{build::Builder, cache, device::Device, directives::Directives, suite::Test};
use anyhow::Result;
use c_tests::{Outcome, Program, Run, Runtime, run_gomprof, scratch_dir};
use serde_json::Value;
use std::{env, fs, path::Path, process::ExitStatus, thread, time::Duration};

/// What became of a test.
pub enum Verdict {
    Skipped(String),
    NotBuilt(Failure),
    FailsOnStock(Failure),
    /// Passes on stock libgomp, and on each runtime of ours that is not listed.
    Compared(Vec<(Runtime, Failure)>),
}

pub struct Failure {
    pub reason: String,
    pub output: String,
}

/// What is the same for every test of a run.
pub struct Trial {
    pub builder: Builder,
    pub stock: Runtime,
    pub device: Option<Device>,
    pub runtimes: Vec<Runtime>,
    pub threads: Option<usize>,
    pub timeout: Duration,
    pub record: bool,
}

impl Trial {
    pub fn judge(&self, test: &Test) -> Result<Verdict> {
        if let Some(reason) = &test.directives.skip {
            return Ok(Verdict::Skipped(reason.clone()));
        }
        let program = match self.builder.build(test) {
            Ok(program) => program,
            Err(error) => {
                return Ok(Verdict::NotBuilt(Failure {
                    reason: "does not build".to_owned(),
                    output: format!("{error:#}"),
                }));
            }
        };
        if self.device != Some(Device::Emulated)
            && let Some(failure) = self.failure_on_stock(test, &program)?
        {
            return Ok(Verdict::FailsOnStock(failure));
        }
        let mut failures = Vec::new();
        for &runtime in &self.runtimes {
            let failure = self.failure_on_ours(test, &program, runtime)?;
            failures.extend(failure.map(|failure| (runtime, failure)));
        }
        Ok(Verdict::Compared(failures))
    }

    /// Only passes are cached: one time-out on a busy machine must not excuse a test for good.
    fn failure_on_stock(&self, test: &Test, program: &Path) -> Result<Option<Failure>> {
        let library = cache::file_key(&self.stock.path())?;
        let key = cache::key((library, self.threads, thread::available_parallelism()?));
        let passed = program.with_file_name(format!("passed-{key}"));
        if passed.exists() {
            return Ok(None);
        }
        let folder = scratch_dir();
        let run = self.prepare(test, program, self.stock, folder.path());
        // libgomp's long spin crawls when tests share the cores.
        let outcome = run.env("GOMP_SPINCOUNT", "1000").run();
        let failure = failure(&outcome, &test.directives)?;
        if failure.is_none() {
            fs::write(passed, "")?;
        }
        Ok(failure)
    }

    fn failure_on_ours(
        &self,
        test: &Test,
        program: &Path,
        runtime: Runtime,
    ) -> Result<Option<Failure>> {
        let folder = scratch_dir();
        let run = self.prepare(test, program, runtime, folder.path());
        if !self.record {
            return failure(&run.run(), &test.directives);
        }
        let recorded = run.record();
        let failure = failure(&recorded.outcome, &test.directives)?;
        Ok(failure.or_else(|| unsound(&recorded.trace)))
    }

    fn prepare(&self, test: &Test, program: &Path, runtime: Runtime, folder: &Path) -> Run {
        let mut run = Program::at(program).on(runtime);
        if let Some(threads) = self.threads {
            run = run.threads(threads);
        }
        if let Some(device) = self.device {
            run = run.env("GOMP_RS_DEVICES", device.setting());
            // NVIDIA's driver may be found only through this.
            let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            run = run.env("LD_LIBRARY_PATH", libraries);
        }
        for (name, value) in &test.directives.environment {
            run = run.env(name, value);
        }
        run.current_dir(folder).timeout(self.timeout)
    }
}

fn failure(outcome: &Outcome, directives: &Directives) -> Result<Option<Failure>> {
    let output = format!("{}{}", outcome.stdout, outcome.stderr);
    let reason = if outcome.timed_out {
        Some("timed out".to_owned())
    } else {
        why_failed(outcome.status, &output, directives)?
    };
    Ok(reason.map(|reason| Failure { reason, output }))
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

/// A test that never calls the runtime, as most of the `simd` ones, leaves no trace.
fn unsound(trace: &Path) -> Option<Failure> {
    if !trace.exists() {
        return None;
    }
    let outcome = run_gomprof().arg("report").arg(trace).arg("--json").run();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_default();
    let reason = if !outcome.status.success() {
        format!("`gomprof report` ended with {}", outcome.status)
    } else if !books_balance(&report) {
        let (books, regions) = (&report["books"], &report["regions"]);
        format!("the books {books} do not cover {regions}")
    } else {
        return None;
    };
    Some(Failure {
        reason,
        output: outcome.stderr,
    })
}

/// No term is negative, and together they cover each thread's time in each outermost region.
fn books_balance(report: &Value) -> bool {
    let terms = report["books"].as_object().into_iter().flatten();
    let seconds = |(_, term): (_, &Value)| term.as_f64().filter(|&seconds| seconds >= 0.0);
    let sum: Option<f64> = terms.map(seconds).sum();
    let area =
        |region: &Value| Some(region["elapsed_seconds"].as_f64()? * region["threads"].as_f64()?);
    let regions = report["regions"].as_array();
    let least: Option<f64> = regions.and_then(|regions| regions.iter().map(area).sum());
    sum.zip(least)
        .is_some_and(|(sum, least)| sum + 1e-6 >= least * 0.99)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::process::ExitStatusExt;

    fn passes(wait_status: i32, output: &str, directives: &Directives) -> bool {
        let status = ExitStatus::from_raw(wait_status);
        why_failed(status, output, directives).unwrap().is_none()
    }

    #[test]
    fn books_balance_when_no_term_is_negative_and_none_is_missing() {
        let balance = |work: f64, barrier: f64| {
            let books = serde_json::json!({ "work": work, "barrier": barrier });
            let regions = serde_json::json!([{ "elapsed_seconds": 1.0, "threads": 2 }]);
            books_balance(&serde_json::json!({ "books": books, "regions": regions }))
        };
        assert!(balance(1.5, 0.5));
        assert!(!balance(1.5, 0.4) && !balance(2.5, -0.5));
        assert!(!books_balance(&Value::Null));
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
