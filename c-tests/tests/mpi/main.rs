//! Real jobs under Open MPI and MPICH, with every rank on this machine.

/// Makes a test under each of Debian's two libraries, of functions that take an [`Mpi`].
macro_rules! under_both {
    ($($name:ident),* $(,)?) => {
        under_both!(@module open_mpi, OpenMpi4, $($name)*);
        under_both!(@module mpich, Mpich, $($name)*);
    };
    (@newer $($name:ident),* $(,)?) => {
        under_both!(@module mpich_5_standard, Mpich5Standard, $($name)*);
        under_both!(@module open_mpi_6, OpenMpi6, $($name)*);
        under_both!(@module open_mpi_6_standard, OpenMpi6Standard, $($name)*);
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

use c_tests::{
    Outcome, Program, Run, Source, gomprof, library, mpi_layer, mpich5, open_mpi6, scratch_dir,
};
use serde_json::Value;
use tempfile::TempDir;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mpi {
    OpenMpi4,
    Mpich,
    /// Under the standard ABI of MPI 5, with no Fortran.
    Mpich5Standard,
    OpenMpi6,
    OpenMpi6Standard,
}

impl Mpi {
    /// For a library that lies under `target/peers`.
    fn prefix(self) -> Option<PathBuf> {
        match self {
            Self::OpenMpi4 | Self::Mpich => None,
            Self::Mpich5Standard => mpich5(),
            Self::OpenMpi6 | Self::OpenMpi6Standard => open_mpi6(),
        }
    }

    fn tool(self, name: &str) -> String {
        let bin = || self.prefix().expect("it is installed").join("bin");
        match (self, name) {
            (Self::OpenMpi4, _) => format!("{name}.openmpi"),
            (Self::Mpich, _) => format!("{name}.mpich"),
            (Self::OpenMpi6, _) | (_, "mpirun") => format!("{}/{name}", bin().display()),
            _ => format!("{}/{name}_abi", bin().display()),
        }
    }

    /// Where `CI` is set it must be, so that its tests are never skipped unseen.
    fn is_installed(self) -> bool {
        if !matches!(self, Self::OpenMpi4 | Self::Mpich) {
            return self.prefix().is_some();
        }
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
        let kinds = ["-D", "-I", "-L", "-l", "-Wl,--dynamic-linker"];
        let flags = words.filter(|word| kinds.iter().any(|it| word.starts_with(it)));
        // GCC takes MPICH's MPI_STATUSES_IGNORE for an array of no size.
        let flags = flags.chain(name.ends_with(".c").then_some("-Wno-stringop-overflow"));
        let search_path = self
            .prefix()
            .map(|it| format!("-Wl,-rpath,{}/lib", it.display()));
        Source::new(format!("programs/mpi/{name}"))
            .flags(flags)
            .flags(search_path)
    }

    /// `mpirun`, kept to shared memory and the loopback interface, with the products built.
    fn launcher(self, ranks: usize) -> Run {
        let _ = (library(), mpi_layer());
        let options = match self {
            Self::OpenMpi4 => {
                "--allow-run-as-root --oversubscribe --bind-to none --mca plm isolated \
                 --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo \
                 --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0"
            }
            Self::OpenMpi6 | Self::OpenMpi6Standard => {
                "--allow-run-as-root --map-by :OVERSUBSCRIBE --bind-to none \
                 --prtemca prte_if_include lo -x OMPI_MCA_pml=ob1 -x OMPI_MCA_btl=self,sm \
                 -x OMPI_MCA_mpi_yield_when_idle=1"
            }
            Self::Mpich | Self::Mpich5Standard => "-launcher fork -iface lo -genv UCX_TLS self,sm",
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
