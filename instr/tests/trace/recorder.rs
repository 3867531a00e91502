//! The recorder, which is one to a process. So each test runs a copy of itself to record.

use crate::read;
use instr::event::{Kind, Phase};
use instr::recorder::{self, Options};
use instr::{Detail, Lane, Notice, Run, Trace};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const IS_COPY: &str = "INSTR_TEST_IS_COPY";

struct Recorded {
    output: Output,
    run: Run,
    folder: TempDir,
}

/// Runs `program` in a copy of the calling test, which records to `name` in a new folder.
fn record(name: &str, program: fn()) -> Recorded {
    record_in(tempfile::tempdir().unwrap(), name, program)
}

fn record_in(folder: TempDir, name: &str, program: fn()) -> Recorded {
    if std::env::var_os(IS_COPY).is_some() {
        // SAFETY: the call has no pointers. Its signal ends a copy that hangs.
        unsafe { libc::alarm(60) };
        drop(folder);
        recorder::start(Options {
            samples: Some(false),
            usable_cpus: 1,
            default_threads: 1,
            block: None,
            path: trace_path(),
            scheduler: "steal",
            detail: Detail::Full,
            limit_bytes: u64::MAX,
            cost: Default::default(),
        });
        program();
        recorder::finish();
        std::process::exit(0);
    }
    let run = Run::new(folder.path().join(name)).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command.arg("--nocapture").env(IS_COPY, "1");
    run.configure(&mut command);
    Recorded {
        output: command.output().unwrap(),
        run,
        folder,
    }
}

fn trace_path() -> PathBuf {
    std::env::var_os("GOMP_RS_TRACE").unwrap().into()
}

impl Recorded {
    fn traces(&self) -> Vec<Trace> {
        let paths = self.run.traces().unwrap();
        paths.iter().map(|it| Trace::open(it).unwrap()).collect()
    }

    #[track_caller]
    fn only_trace(&self) -> Trace {
        assert_eq!(self.warnings(), [""; 0]);
        let [trace] = self.traces().try_into().unwrap();
        trace
    }

    #[track_caller]
    fn warnings(&self) -> Vec<&str> {
        assert!(self.output.status.success(), "{:?}", self.output);
        let text = str::from_utf8(&self.output.stderr).unwrap();
        text.lines().collect()
    }

    #[track_caller]
    fn assert_one_warning(&self, cause: &str) {
        let warnings = self.warnings();
        assert!(
            matches!(warnings[..], [line] if line.starts_with("gomp-rs: ") && line.contains(cause)),
            "{warnings:?}"
        );
    }
}

/// Records tasks with the ids `ids`, on a lane of their own.
fn run_tasks(ids: std::ops::Range<u64>) {
    let Some(lane) = Lane::open() else { return };
    for id in ids {
        lane.begin(Kind::TaskExecution, [0x1000, id, id / 2, 1]);
        lane.end(Kind::TaskExecution, []);
    }
}

fn task_ids(trace: &Trace, lane: usize) -> Vec<u64> {
    let begins = trace.records().filter(|record| {
        (record.lane, record.kind, record.phase) == (lane, Kind::TaskExecution, Phase::Begin)
    });
    begins.map(|record| record.fields[1]).collect()
}

fn wait_until(is_done: impl Fn() -> bool) {
    while !is_done() {
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn threads_that_outrun_the_flusher_lose_nothing() {
    const TASKS: u64 = 40_000;
    let trace = record("t.gomptrace", || {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| run_tasks(0..TASKS));
            }
        })
    })
    .only_trace();
    assert!(trace.is_finished() && trace.notices().is_empty());
    assert_eq!(trace.lanes().len(), 4);
    for lane in 0..4 {
        assert!(task_ids(&trace, lane).into_iter().eq(0..TASKS));
    }
    assert!(read(&trace).iter().all(|record| !record.synthesized));
}

#[test]
fn a_thread_drains_its_own_ring_and_says_so() {
    extern "C" fn stall_flusher(_: *mut libc::dl_phdr_info, _: usize, _: *mut libc::c_void) -> i32 {
        // The flusher stalls in its next look at the modules, until a ring is surely full.
        std::thread::sleep(Duration::from_millis(250));
        std::thread::spawn(|| run_tasks(0..40_000)).join().unwrap();
        1
    }
    let trace = record("t.gomptrace", || {
        // SAFETY: the callback ignores its arguments.
        unsafe { libc::dl_iterate_phdr(Some(stall_flusher), std::ptr::null_mut()) };
        wait_until(|| task_ids(&Trace::open(trace_path()).unwrap(), 0).len() == 40_000);
    })
    .only_trace();
    assert!(task_ids(&trace, 0).into_iter().eq(0..40_000));
    assert!(read(&trace).iter().any(|it| it.kind == Kind::RingFull));
}

#[test]
fn the_process_its_modules_and_its_names_are_described() {
    let trace = record("t.gomptrace", || {
        let id = recorder::name_id(b"solve");
        assert_eq!((id, recorder::name_id(b"other")), (1, 2));
        assert_eq!(recorder::name_id(b"solve"), id);
        let site = run_tasks as *const () as u64;
        let lane = Lane::open().unwrap();
        lane.instant(Kind::UserBegin, [id.into(), 0, 0, site]);
    })
    .only_trace();
    let [record] = read(&trace).try_into().unwrap();
    assert_eq!(trace.name(record.fields[0]), Some("solve"));
    let mut modules = trace.modules().iter();
    let module = modules.find(|it| (it.start..it.end).contains(&record.fields[3]));
    assert_eq!(module.unwrap().path, std::env::current_exe().unwrap());
    assert_eq!(trace.process().command[1], "--exact");
    assert!(trace.process().cpus > 0 && trace.lanes()[0].thread_id > 0);
}

#[test]
fn ticks_are_read_as_nanoseconds() {
    let trace = record("t.gomptrace", || {
        let lane = Lane::open().unwrap();
        let outer = Instant::now();
        lane.begin(Kind::Barrier, []);
        let inner = Instant::now();
        std::thread::sleep(Duration::from_millis(50));
        let inner = inner.elapsed();
        lane.end(Kind::Barrier, []);
        let bounds = [inner, outer.elapsed()].map(|time| time.as_nanos() as u64);
        lane.instant(Kind::Mark, bounds);
    })
    .only_trace();
    let [begin, end, bounds] = read(&trace).try_into().unwrap();
    let (least, most) = (bounds.fields[0] / 100 * 99, bounds.fields[1] / 100 * 101);
    assert!((least..most).contains(&(end.nanoseconds - begin.nanoseconds)));
}

#[test]
fn a_killed_program_leaves_what_the_flusher_wrote() {
    let recorded = record("t.gomptrace", || {
        let lane = Lane::open().unwrap();
        lane.begin(Kind::TaskExecution, [0x1000, 7]);
        wait_until(|| Trace::open(trace_path()).unwrap().records().count() > 0);
        // SAFETY: the call has no pointers.
        unsafe { libc::raise(libc::SIGKILL) };
    });
    let [trace] = recorded.traces().try_into().unwrap();
    assert_eq!(trace.notices(), [Notice::Truncated]);
    assert_eq!(task_ids(&trace, 0), [7]);
    let end = trace.records().last().unwrap();
    assert_eq!(end.nanoseconds, trace.duration_nanoseconds());
}

#[test]
fn a_file_that_cannot_be_made_costs_one_warning() {
    record("missing/t.gomptrace", || run_tasks(0..100)).assert_one_warning("missing/t.gomp");
}

#[test]
fn a_folder_in_place_of_the_file_costs_one_warning() {
    record(".", || run_tasks(0..100)).assert_one_warning("directory");
}

#[test]
fn a_file_that_stops_growing_costs_one_warning_and_stays_readable() {
    let recorded = record("t.gomptrace", || {
        run_tasks(0..10);
        recorder::flush();
        let size = fs::metadata(trace_path()).unwrap().len() + 100;
        let limit = libc::rlimit {
            rlim_cur: size,
            rlim_max: size,
        };
        // SAFETY: `limit` outlives the call.
        unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) };
        run_tasks(0..100_000);
    });
    recorded.assert_one_warning("File too large");
    let [trace] = recorded.traces().try_into().unwrap();
    assert_eq!(task_ids(&trace, 0).len(), 10);
}

#[test]
fn a_descriptor_that_the_program_took_over_is_left_alone() {
    let recorded = record("t.gomptrace", || {
        let is_trace = |descriptor: &i32| {
            let link = fs::read_link(format!("/proc/self/fd/{descriptor}"));
            link.is_ok_and(|path| path.file_name() == trace_path().file_name())
        };
        let descriptor = (3..100).find(is_trace).unwrap();
        let own = fs::File::create(trace_path().with_file_name("own")).unwrap();
        // SAFETY: the recorder must bear the loss of its descriptor.
        unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&own), descriptor) };
        run_tasks(0..10);
    });
    assert_eq!(task_ids(&recorded.only_trace(), 0).len(), 10);
    assert_eq!(fs::read(recorded.folder.path().join("own")).unwrap(), b"");
}

#[test]
fn a_forked_child_writes_a_trace_of_its_own() {
    let recorded = record("t.gomptrace", || {
        let id = recorder::name_id(b"before the fork");
        run_tasks(0..3);
        // SAFETY: the child uses only the recorder, which is made for this, and never returns.
        unsafe {
            host_process::fork::register_handlers();
            let child = libc::fork();
            if child == 0 {
                run_tasks(10..15);
                recorder::finish();
                libc::_exit((recorder::name_id(b"before the fork") != id).into());
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
        run_tasks(3..5);
    });
    assert_eq!(recorded.warnings(), [""; 0]);
    let [parent, child] = recorded.traces().try_into().unwrap();
    assert!((0..2).flat_map(|lane| task_ids(&parent, lane)).eq(0..5));
    assert!(task_ids(&child, 0).into_iter().eq(10..15));
    assert_eq!(child.name(1), Some("before the fork"));
    assert!(parent.is_finished() && child.is_finished());
    let name = format!("t.{}.gomptrace", child.process().pid);
    assert!(recorded.folder.path().join(name).exists());
}

#[test]
fn a_trace_of_an_earlier_run_is_replaced() {
    let program = || run_tasks(0..3);
    let earlier = record("t.gomptrace", program);
    let later = record_in(earlier.folder, "t.gomptrace", program);
    assert_eq!(task_ids(&later.only_trace(), 0), [0, 1, 2]);
    assert!(earlier.run.traces().unwrap().is_empty());
}
