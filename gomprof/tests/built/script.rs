//! Writes a trace as a script of what each thread does, in milliseconds.

use instr::event::{Awaited, InPlace, Kind, LockKind, Mark};
use instr::{LaneInfo, Process, Writer};
use serde_json::Value;
use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

/// Addresses that stand for sites.
pub const REGION: u64 = 0x100;
pub const TASK: u64 = 0x200;
pub const OTHER_TASK: u64 = 0x210;
pub const TASKWAIT: u64 = 0x300;
pub const BARRIER: u64 = 0x400;
pub const LOCK: u64 = 0x500;
pub const OTHER_LOCK: u64 = 0x510;
pub const LOOP: u64 = 0x600;

pub struct Script {
    /// The last two fields of the regions to come.
    pub dynamic: [u64; 2],
    pub writer: Writer,
    folder: TempDir,
    /// Each lane's time, in nanoseconds, and its open tasks.
    lanes: Vec<(u64, Vec<u64>)>,
    lane: usize,
    last_id: u64,
}

#[derive(Clone, Copy)]
pub struct Task(pub [u64; 4]);

impl Script {
    pub fn new(lanes: usize) -> Self {
        let process = Process {
            cpus: 4,
            scheduler: "steal".into(),
            command: vec!["./app".into()],
            ..Process::default()
        };
        Self::of_process(lanes, &process)
    }

    pub fn of_process(lanes: usize, process: &Process) -> Self {
        let folder = TempDir::new().unwrap();
        let mut writer = Writer::create(folder.path().join("t.gomptrace"), process).unwrap();
        for _ in 0..lanes {
            writer.add_lane(&LaneInfo::default());
        }
        Self {
            writer,
            folder,
            lanes: vec![Default::default(); lanes],
            lane: 0,
            last_id: 0,
            dynamic: [0; 2],
        }
    }

    /// The lane that the following steps are on.
    pub fn on(&mut self, lane: usize) -> &mut Self {
        self.lane = lane;
        self
    }

    fn now(&self) -> u64 {
        self.lanes[self.lane].0
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn pass(&mut self, milliseconds: f64) -> &mut Self {
        self.lanes[self.lane].0 += (milliseconds * 1e6).round() as u64;
        self
    }

    pub fn until(&mut self, milliseconds: f64) -> &mut Self {
        let time = (milliseconds * 1e6).round() as u64;
        assert!(
            time >= self.now(),
            "lane {} is past {milliseconds}",
            self.lane
        );
        self.lanes[self.lane].0 = time;
        self
    }

    pub fn begin(&mut self, kind: Kind, fields: &[u64]) -> &mut Self {
        self.writer.begin(self.lane, self.now(), kind, fields);
        self
    }

    pub fn end(&mut self, kind: Kind, fields: &[u64]) -> &mut Self {
        self.writer.end(self.lane, self.now(), kind, fields);
        self
    }

    pub fn instant(&mut self, kind: Kind, fields: &[u64]) -> &mut Self {
        self.writer.instant(self.lane, self.now(), kind, fields);
        self
    }

    pub fn mark(&mut self, mark: Mark) -> &mut Self {
        self.instant(Kind::Mark, &[mark as u64])
    }

    pub fn sequential(&mut self, milliseconds: f64) -> &mut Self {
        self.mark(Mark::SequentialStart).pass(milliseconds);
        self.mark(Mark::SequentialEnd)
    }

    /// Opens a region on this lane, which `workers` join now or as soon as they are free.
    pub fn fork(&mut self, site: u64, workers: &[usize]) -> &mut Self {
        let (primary, start, region) = (self.lane, self.now(), self.new_id());
        let threads = workers.len() as u64 + 1;
        let [requested, is_measured] = self.dynamic;
        let fields = [site, region, 0, threads, 1, 0, requested, is_measured];
        self.begin(Kind::Parallel, &fields);
        for (&lane, number) in [primary].iter().chain(workers).zip(0..) {
            let id = self.new_id();
            let (time, tasks) = &mut self.lanes[lane];
            *time = start.max(*time);
            tasks.push(id);
            self.on(lane)
                .begin(Kind::ImplicitTask, &[site, id, 0, region, number, threads]);
        }
        self.on(primary)
    }

    pub fn arrive(&mut self) -> &mut Self {
        self.begin(Kind::Barrier, &[0, 1])
    }

    pub fn idle_until(&mut self, milliseconds: f64) -> &mut Self {
        self.begin(Kind::BarrierIdle, &[]).until(milliseconds);
        self.end(Kind::BarrierIdle, &[])
    }

    /// Leaves the closing barrier and the implicit task.
    pub fn leave(&mut self) -> &mut Self {
        self.lanes[self.lane].1.pop();
        self.end(Kind::Barrier, &[]).end(Kind::ImplicitTask, &[])
    }

    /// The lanes, which have arrived, idle until the region ends. The first is its primary.
    pub fn join(&mut self, lanes: &[usize], milliseconds: f64) -> &mut Self {
        for &lane in lanes {
            self.on(lane).idle_until(milliseconds).leave();
        }
        self.on(lanes[0]).end(Kind::Parallel, &[])
    }

    /// A region in which each lane, from 0, works for its own time.
    pub fn static_loop(&mut self, site: u64, shares: &[f64]) -> &mut Self {
        let lanes: Vec<_> = (0..shares.len()).collect();
        let end = self.now() as f64 / 1e6 + shares.iter().copied().fold(0.0, f64::max);
        self.on(0).fork(site, &lanes[1..]);
        for (lane, &share) in shares.iter().enumerate() {
            self.on(lane).pass(share).arrive();
        }
        self.join(&lanes, end)
    }

    /// A child of this lane's innermost task.
    pub fn new_task(&mut self, site: u64, depth: u64) -> Task {
        let parent = self.lanes[self.lane].1.last().copied().unwrap_or(0);
        Task([site, self.new_id(), parent, depth])
    }

    pub fn enqueue(&mut self, site: u64, cost: f64) -> Task {
        let task = self.new_task(site, 0);
        self.begin(Kind::TaskEnqueue, &task.0).pass(cost);
        self.end(Kind::TaskEnqueue, &[]);
        task
    }

    pub fn run(&mut self, kind: Kind, task: Task, milliseconds: f64) -> &mut Self {
        self.begin(kind, &task.0).pass(milliseconds).end(kind, &[])
    }

    pub fn depend(&mut self, task: Task, address: u64, kind: u64) -> &mut Self {
        self.instant(Kind::Dependence, &[task.0[1], address, kind])
    }

    pub fn in_place(
        &mut self,
        task: Task,
        why: InPlace,
        body: impl FnOnce(&mut Self),
    ) -> &mut Self {
        let [site, id, parent, depth] = task.0;
        self.begin(Kind::TaskImmediate, &[site, id, parent, depth, why as u64]);
        self.lanes[self.lane].1.push(id);
        body(self);
        self.lanes[self.lane].1.pop();
        self.end(Kind::TaskImmediate, &[])
    }

    /// A task that the runtime chose to run in place.
    pub fn spawn(&mut self, site: u64, body: impl FnOnce(&mut Self)) -> &mut Self {
        let depth = self.lanes[self.lane].1.len().saturating_sub(1);
        let task = self.new_task(site, depth as u64);
        self.in_place(task, InPlace::CutOff, body)
    }

    pub fn leaf(&mut self, site: u64, milliseconds: f64) -> &mut Self {
        self.spawn(site, |it| _ = it.pass(milliseconds))
    }

    /// A wait that finds nothing to wait for.
    pub fn waited(&mut self, awaited: Awaited) -> &mut Self {
        self.instant(Kind::Taskwait, &[TASKWAIT, awaited as u64])
    }

    pub fn pend_until(&mut self, milliseconds: f64) -> &mut Self {
        self.begin(Kind::Taskwait, &[TASKWAIT, Awaited::Children as u64]);
        self.begin(Kind::TaskwaitPending, &[]).until(milliseconds);
        self.end(Kind::TaskwaitPending, &[])
            .end(Kind::Taskwait, &[])
    }

    /// Waits for the one lock until `from`, and holds it until `to`.
    pub fn hold(&mut self, caller: u64, from: f64, to: f64) -> &mut Self {
        let fields = [caller, 77, LockKind::Critical as u64];
        if (self.now() as f64) < from * 1e6 {
            self.begin(Kind::LockWait, &fields).until(from);
            self.end(Kind::LockWait, &[]);
        }
        self.instant(Kind::LockAcquired, &fields).until(to);
        self.instant(Kind::LockReleased, &[77])
    }

    /// A region of one thread around `body`.
    pub fn alone(body: impl FnOnce(&mut Self)) -> Built {
        let mut script = Self::new(1);
        body(script.fork(REGION, &[]));
        script.arrive().leave().end(Kind::Parallel, &[]);
        script.finish()
    }

    pub fn finish(self) -> Built {
        self.writer.finish().unwrap();
        Built::in_folder(self.folder)
    }

    /// Ends the trace as a kill would.
    pub fn cut(mut self) -> Built {
        self.writer.flush().unwrap();
        Built::in_folder(self.folder)
    }
}

pub struct Built {
    pub path: PathBuf,
    pub folder: TempDir,
}

impl Built {
    fn in_folder(folder: TempDir) -> Self {
        let path = folder.path().join("t.gomptrace");
        Self { path, folder }
    }

    /// Runs `gomprof COMMAND TRACE REST...`.
    pub fn gomprof(&self, command: &str, rest: &[&str]) -> Output {
        let mut gomprof = Command::new(env!("CARGO_BIN_EXE_gomprof"));
        gomprof.current_dir(&self.folder);
        gomprof.arg(command).arg(&self.path).args(rest);
        gomprof.output().unwrap()
    }

    #[track_caller]
    pub fn text(&self, command: &str, rest: &[&str]) -> String {
        let output = self.gomprof(command, rest);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{command} {rest:?}: {errors}");
        String::from_utf8_lossy(&output.stdout).into()
    }

    #[track_caller]
    pub fn json(&self, command: &str, rest: &[&str]) -> Value {
        serde_json::from_str(&self.text(command, &[rest, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    pub fn report(&self) -> Value {
        self.json("report", &[])
    }
}
