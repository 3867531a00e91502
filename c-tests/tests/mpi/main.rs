//! Real jobs under Debian's Open MPI and MPICH, with every rank on this machine.

/// Makes a test under each MPI library of functions that take an [`Mpi`].
macro_rules! under_both {
    ($($name:ident),* $(,)?) => {
        under_both!(@module open_mpi, OpenMpi, $($name)*);
        under_both!(@module mpich, Mpich, $($name)*);
    };
    (@module $module:ident, $mpi:ident, $($name:ident)*) => {
        mod $module {
            $(#[test]
            fn $name() {
                if crate::Mpi::$mpi.is_installed() {
                    super::$name(crate::Mpi::$mpi);
                }
            })*
        }
    };
}

mod calls;
mod jobs;
mod launch;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use c_tests::{Outcome, Program, Run, Source, gomprof, library, mpi_layer, scratch_dir};
use serde_json::Value;
use tempfile::TempDir;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mpi {
    OpenMpi,
    Mpich,
}

impl Mpi {
    fn tool(self, name: &str) -> String {
        match self {
            Self::OpenMpi => format!("{name}.openmpi"),
            Self::Mpich => format!("{name}.mpich"),
        }
    }

    /// Where `CI` is set it must be, so that its tests are never skipped unseen.
    fn is_installed(self) -> bool {
        let is_installed = Command::new(self.tool("mpicc"))
            .arg("-show")
            .output()
            .is_ok();
        if !is_installed {
            let notice = format!("{} is not installed: run scripts/setup", self.tool("mpicc"));
            assert!(std::env::var_os("CI").is_none(), "{notice}");
            eprintln!("skipped: {notice}");
        }
        is_installed
    }

    fn source(self, name: &str) -> Source {
        let wrapper = self.tool(if name.ends_with(".c") {
            "mpicc"
        } else {
            "mpifort"
        });
        let shown = Program::at(wrapper).bare().arg("-show").run();
        let words = shown.assert_success().stdout.split_whitespace();
        let flags = words.filter(|word| ["-I", "-L", "-l"].iter().any(|it| word.starts_with(it)));
        // GCC takes MPICH's MPI_STATUSES_IGNORE for an array of no size.
        let flags = flags.chain(name.ends_with(".c").then_some("-Wno-stringop-overflow"));
        Source::new(format!("programs/mpi/{name}")).flags(flags)
    }

    /// `mpirun`, kept to shared memory and the loopback interface, with the products built.
    fn launcher(self, ranks: usize) -> Run {
        let _ = (library(), mpi_layer());
        let options = match self {
            Self::OpenMpi => {
                "--allow-run-as-root --oversubscribe --bind-to none --mca plm isolated \
                 --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo \
                 --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0"
            }
            Self::Mpich => "-launcher fork -iface lo -genv UCX_TLS self,sm",
        };
        let launcher = Program::at(self.tool("mpirun")).bare();
        let launcher = launcher.args(options.split(' '));
        launcher.arg("-n").arg(ranks.to_string())
    }

    fn record(self, ranks: usize, command: &[&dyn AsRef<OsStr>]) -> Job {
        Job::record(self.launcher(ranks), command)
    }

    fn record_shape(self, ranks: usize, shape: &str) -> Job {
        self.record(ranks, &[&self.source("shapes.c").build().path(), &shape])
    }
}

/// A job that ran under `gomprof run`. Its folder is removed when the value is dropped.
struct Job {
    outcome: Outcome,
    folder: PathBuf,
    scratch: TempDir,
}

impl Job {
    fn record(launcher: Run, command: &[&dyn AsRef<OsStr>]) -> Self {
        let scratch = scratch_dir();
        let folder = scratch.path().join("new folder/job");
        let wrapper = launcher.arg(gomprof()).args(["run", "-o"]).arg(&folder);
        Self {
            outcome: wrapper.arg("--").args(command).run(),
            folder,
            scratch,
        }
    }

    fn trace(&self, rank: usize) -> instr::Trace {
        instr::Trace::open(self.folder.join(format!("rank-{rank}.gomptrace"))).unwrap()
    }

    /// The report of a job that must have succeeded.
    #[track_caller]
    fn report(&self) -> Value {
        self.outcome.assert_success();
        c_tests::report(&self.folder)
    }

    #[track_caller]
    fn export(&self, format: &str) -> PathBuf {
        let path = self.scratch.path().join(format);
        let export = c_tests::run_gomprof().arg("export").arg(&self.folder);
        let export = export.args(["--format", format, "-o"]).arg(&path);
        export.run().assert_success();
        path
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

#[track_caller]
fn finding<'a>(report: &'a Value, kind: &str) -> &'a Value {
    let found = list(&report["findings"])
        .iter()
        .find(|it| it["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {report:#}"))
}

#[track_caller]
fn assert_notice(folder: &Path, text: &str) {
    let notices = c_tests::report(folder)["notices"].to_string();
    assert!(notices.contains(text), "no {text:?} in {notices}");
}
