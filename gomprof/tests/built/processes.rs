//! Runs of several processes.

use crate::script::{Built, REGION, Script, TASK};
use crate::verdict::prose;
use crate::{assert_figures, number, site};
use instr::event::{Kind, Sampling};
use instr::{Process, Resources};
use serde_json::{Value, json};

const MILLISECOND: u64 = 1_000_000;
const OTHER_REGION: u64 = 0x110;
const FIRST_PID: u32 = 100;

/// A run on four CPUs.
#[derive(Default)]
struct Tree {
    first: Option<Built>,
    processes: u32,
}

impl Tree {
    /// A process that starts at that millisecond.
    fn script(&self, start: u64, lanes: usize) -> Script {
        let process = Process {
            run: 7,
            pid: FIRST_PID + self.processes,
            cpus: 4,
            cpu_mask: vec![0xf],
            start_unix_nanoseconds: start * MILLISECOND,
            ..Process::default()
        };
        Script::of_process(lanes, &process)
    }

    fn keep(&mut self, built: Built) -> &mut Self {
        match &self.first {
            Some(first) => {
                let name = format!("t.{}.gomptrace", FIRST_PID + self.processes);
                std::fs::rename(&built.path, first.path.with_file_name(name)).unwrap();
            }
            None => self.first = Some(built),
        }
        self.processes += 1;
        self
    }

    fn add(&mut self, start: u64, lanes: usize, body: impl FnOnce(&mut Script)) -> &mut Self {
        let mut script = self.script(start, lanes);
        body(&mut script);
        self.keep(script.finish())
    }

    /// Processes that each run one loop of 100 ms, with these shares.
    fn of_loops(starts: &[u64], shares: &[f64]) -> Built {
        let mut tree = Self::default();
        for &start in starts {
            tree.add(start, shares.len(), |it| _ = it.static_loop(REGION, shares));
        }
        tree.built()
    }

    fn built(&mut self) -> Built {
        self.first.take().unwrap()
    }
}

fn set_resources(script: &mut Script, elapsed: u64, cpu: u64) {
    script.writer.set_resources(&Resources {
        sampling: Some(Sampling::Off),
        usable_cpus: 4,
        elapsed_nanoseconds: elapsed * MILLISECOND,
        cpu_nanoseconds: cpu * MILLISECOND,
        default_threads: 4,
        ..Resources::default()
    });
}

fn kinds(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|it| it["kind"].as_str().unwrap()).collect()
}

#[test]
fn elapsed_times_add_up_only_over_processes_that_ran_in_turn() {
    for (starts, threads, time) in [
        ([0, 0], 4.0, 0.1),
        ([0, 50], 4.0, 0.15),
        ([0, 300], 2.0, 0.2),
    ] {
        let report = Tree::of_loops(&starts, &[100.0, 20.0]).report();
        assert_figures(
            &report,
            &[
                ("/region_count", 2.0),
                ("/threads", threads),
                ("/parallel_seconds", time),
                ("/work_seconds", 0.24),
                ("/books/barrier", 0.16),
                ("/span_seconds", time),
                ("/findings/0/gain_seconds", 0.4 * time),
                ("/verdict/lost_seconds", 0.4 * time),
                ("/processes/1/start_seconds", starts[1] as f64 / 1e3),
                ("/processes/1/elapsed_seconds", 0.1),
                ("/processes/1/first_lane", 2.0),
                ("/regions/1/start_seconds", starts[1] as f64 / 1e3),
            ],
        );
        assert_eq!(kinds(&report), ["loop_imbalance"]);
        assert_eq!(site(&report, "region", REGION)["count"], 2);
    }
}

#[test]
fn a_process_without_regions_changes_no_figure() {
    let body = |it: &mut Script| {
        it.static_loop(REGION, &[100.0, 20.0])
            .pass(50.0)
            .fork(OTHER_REGION, &[]);
        it.leaf(TASK, 5.0).arrive().leave().end(Kind::Parallel, &[]);
    };
    let alone = Tree::default().add(0, 2, body).built().report();
    let mut tree = Tree::default();
    let report = tree.add(0, 2, body).add(10, 1, |_| {}).built().report();
    // Sums of floats may differ in their last bits.
    let rounded = |it: &Value| {
        let text = it.to_string();
        let parts = text
            .split([':', ',', '}'])
            .map(|it| it.parse().map_or(it.into(), |it: f64| format!("{it:.9}")));
        Vec::<String>::from_iter(parts)
    };
    for (name, value) in alone.as_object().unwrap() {
        if !["file", "lanes", "processes"].contains(&name.as_str()) {
            assert_eq!(rounded(&report[name]), rounded(value), "{name}");
        }
    }
}

#[test]
fn every_command_takes_the_run_or_one_process() {
    let built = Tree::of_loops(&[0, 300], &[100.0, 20.0]);
    let one = built.json("report", &["--process", "101"]);
    assert_figures(&one, &[("/region_count", 1.0), ("/pid", 101.0)]);
    assert_eq!(
        built.gomprof("report", &["--process", "9"]).status.code(),
        Some(2)
    );
    let part = built.json("report", &["--from", "350ms"]);
    assert_figures(
        &part,
        &[("/parallel_seconds", 0.05), ("/work_seconds", 0.05)],
    );
    let diff = built.json("diff", &["t.101.gomptrace"]);
    assert_figures(&diff, &[("/seconds/0", 0.2), ("/seconds/1", 0.1)]);
    let faster = built.json("whatif", &["--site", "1", "--speedup", "2"]);
    assert_figures(&faster, &[("/seconds", 0.2), ("/predicted_seconds", 0.1)]);

    let csv = built.text("export", &["--format", "csv"]);
    let regions = csv.lines().filter(|it| it.starts_with("PARALLEL"));
    let cells = regions.map(|it| [1, 4, 11].map(|at| it.split(',').nth(at).unwrap()));
    assert_eq!(
        Vec::from_iter(cells),
        [["0", "0.0", "100"], ["2", "0.3", "101"]]
    );
    let events = built.text("report", &["--events"]);
    assert!(events.contains("Process 100\n") && events.contains("Process 101\n"));
    let perfetto = built.text("export", &["--format", "perfetto"]);
    assert_eq!(perfetto.matches("PARALLEL 0x100").count(), 2);
}

#[test]
fn a_damaged_or_killed_process_is_named_and_the_others_stand() {
    let mut tree = Tree::default();
    tree.add(0, 2, |it| _ = it.static_loop(REGION, &[900.0; 2]));
    let mut killed = tree.script(10, 1);
    killed.fork(REGION, &[]).pass(30.0).leaf(TASK, 10.0);
    let built = tree.keep(killed.cut()).built();
    let report = built.report();
    assert_eq!(report["finished"], false);
    assert_eq!(report["processes"][1]["end"], "killed");
    assert_figures(
        &report,
        &[
            ("/unfinished/0/lane", 2.0),
            ("/unfinished/0/until_seconds", 0.05),
        ],
    );
    assert!(prose(&built).contains("Process 101: The trace is truncated"));
}

/// It has four threads, which are on a CPU for that many of their 100 ms.
fn crowded_process(tree: &Tree, start: u64, on_cpu: u64) -> Built {
    let mut script = tree.script(start, 4);
    set_resources(&mut script, 100, 4 * on_cpu);
    script.fork(REGION, &[1, 2, 3]);
    for lane in 0..4 {
        let (cpu, runnable) = (lane as u64, (100 - on_cpu) * 1000);
        script
            .on(lane)
            .instant(Kind::Usage, &[0, cpu])
            .pass(100.0)
            .arrive();
        script.instant(
            Kind::Usage,
            &[on_cpu * MILLISECOND, cpu, 0, 0, 0, 0, 0, runnable],
        );
    }
    script.join(&[0, 1, 2, 3], 100.0);
    script.finish()
}

fn crowd(starts: &[u64], on_cpu: u64) -> Built {
    let mut tree = Tree::default();
    for &start in starts {
        tree.keep(crowded_process(&tree, start, on_cpu));
    }
    tree.built()
}

#[test]
fn processes_that_together_outnumber_the_cpus_are_one_finding() {
    let built = crowd(&[0, 0, 100, 100], 50);
    assert_eq!(kinds(&built.report()), ["oversubscribed"]);
    let text = prose(&built);
    assert!(
        text.contains("2 processes had 8 threads at work at once, on 4 CPUs"),
        "{text}"
    );
    assert!(
        text.contains("Set OMP_NUM_THREADS=2, or start fewer processes"),
        "{text}"
    );
    assert_eq!(kinds(&crowd(&[0, 100], 100).report()), [""; 0]);
}

#[test]
fn a_process_that_is_not_known_to_work_meanwhile_is_not_blamed() {
    let mut tree = Tree::default();
    tree.add(0, 1, |it| set_resources(it, 100, 100));
    let built = tree.keep(crowded_process(&tree, 0, 50)).built();
    assert_eq!(kinds(&built.report()), [""; 0]);
}

#[test]
fn processes_in_serial_code_are_at_work_too() {
    let mut tree = Tree::default();
    for start in 0..6 {
        tree.add(start, 1, |it| {
            set_resources(it, 300, 200);
            it.instant(Kind::InitialTask, &[1])
                .instant(Kind::Usage, &[]);
            it.static_loop(REGION, &[0.5]).until(299.5);
            it.static_loop(REGION, &[0.5]);
            it.instant(Kind::Usage, &[200 * MILLISECOND, 0, 0, 0, 0, 0, 0, 100_000]);
        });
    }
    let built = tree.built();
    assert_figures(&built.report(), &[("/threads", 6.0)]);
    let text = prose(&built);
    assert!(
        text.contains("6 processes had 6 threads at work at once, on 4 CPUs"),
        "{text}"
    );
}

#[test]
fn a_parent_that_waits_for_its_workers_has_no_serial_stretch() {
    let parent = |it: &mut Script| {
        set_resources(it, 220, 40);
        it.instant(Kind::InitialTask, &[1])
            .static_loop(OTHER_REGION, &[10.0; 2]);
        it.instant(Kind::Usage, &[10 * MILLISECOND])
            .pass(200.0)
            .fork(OTHER_REGION, &[1]);
        it.instant(Kind::Usage, &[10 * MILLISECOND])
            .pass(10.0)
            .arrive();
        it.on(1).pass(10.0).arrive().join(&[0, 1], 220.0);
    };
    let alone = Tree::default().add(0, 2, parent).built().report();
    assert_eq!(kinds(&alone), ["serial_stretch"]);
    let worker = |it: &mut Script| _ = it.static_loop(REGION, &[200.0; 2]);
    let mut tree = Tree::default();
    let report = tree
        .add(0, 2, parent)
        .add(10, 2, worker)
        .add(10, 2, worker)
        .built()
        .report();
    assert_eq!(kinds(&report), [""; 0]);
    assert_figures(
        &report,
        &[
            ("/processes/0/waiting_seconds", 0.2),
            ("/threads", 4.0),
            ("/parallel_seconds", 0.22),
            ("/verdict/lost_seconds", 0.0),
        ],
    );
}

/// The script's first thread is outside regions until that millisecond, and then opens one.
fn serial_then_region(script: &mut Script, until: f64, cpu_so_far: u64, region: u64) {
    script.on(0).until(until).fork(region, &[1]);
    script.instant(Kind::Usage, &[cpu_so_far * MILLISECOND]);
    script.arrive().on(1).arrive().join(&[0, 1], until + 0.001);
}

#[test]
fn its_own_serial_code_and_its_own_waits_are_still_found() {
    let finding = |cpu_beside_workers, blocked_alone| {
        let parent = |it: &mut Script| {
            set_resources(it, 1000, cpu_beside_workers);
            it.instant(Kind::InitialTask, &[1]);
            serial_then_region(it, 0.0, 0, OTHER_REGION);
            serial_then_region(it, 600.0, cpu_beside_workers, OTHER_REGION);
            serial_then_region(it, 600.001 + blocked_alone, cpu_beside_workers, 0x120);
        };
        let worker = |it: &mut Script| _ = it.static_loop(REGION, &[200.0; 2]);
        let mut tree = Tree::default();
        let report = tree.add(0, 2, parent).add(400, 2, worker).built().report();
        assert_eq!(kinds(&report), ["serial_stretch"]);
        assert_eq!(report["verdict"]["is_unexplained"], false);
        let message = report["findings"][0]["message"].as_str();
        message.unwrap().to_owned()
    };
    let computes = finding(300, 0.0);
    assert!(
        computes.contains("0x110 ran for 300 ms, 50.0% of the run. Parallelize"),
        "{computes}"
    );
    let sleeps = finding(0, 400.0);
    assert!(
        sleeps
            .contains("0x120 ran for 400 ms, 40.0% of the run. For 400 ms of that it was blocked"),
        "{sleeps}"
    );
}

#[test]
fn a_site_that_runs_often_has_the_latency_of_all_processes() {
    let mut tree = Tree::default();
    for lengths in [1..=15, 16..=100] {
        tree.add(0, 1, |it| {
            lengths.for_each(|length| _ = it.static_loop(REGION, &[length.into()]));
            it.static_loop(OTHER_REGION, &[1.0]);
        });
    }
    let built = tree.built();
    let report = built.report();
    let latency = &site(&report, "region", REGION)["latency"];
    assert_figures(latency, &[("/count", 100.0), ("/max_seconds", 0.1)]);
    for (name, exact) in [
        ("/median_seconds", 0.05),
        ("/p90_seconds", 0.09),
        ("/p99_seconds", 0.099),
    ] {
        assert!(
            (number(latency, name) / exact - 1.0).abs() < 0.06,
            "{latency}"
        );
    }
    assert_eq!(
        site(&report, "region", OTHER_REGION)["latency"],
        Value::Null
    );
    assert!(prose(&built).contains("Latency count median"));
}

/// The label and group of each row of the page's timeline.
fn timeline_rows(built: &Built) -> Vec<Value> {
    let page = built.text("view", &["-o", "-"]);
    let (_, data) = page.split_once(r#"id="data">"#).unwrap();
    let data: Value = serde_json::from_str(data.split_once('<').unwrap().0).unwrap();
    let rows = data["recorded"]["timeline"]["lanes"].as_array().unwrap();
    // The page labels the report's lanes by these.
    assert_eq!(
        data["report"]["lanes"].as_array().unwrap().len(),
        rows.len()
    );
    assert_eq!(data["text"], built.text("report", &[]));
    Vec::from_iter(rows.iter().map(|it| json!([it["label"], it["group"]])))
}

#[test]
fn a_thousand_processes_give_a_short_report_and_few_rows() {
    let few = timeline_rows(&Tree::of_loops(&[0, 300], &[100.0]));
    assert_eq!(
        few,
        [
            json!(["Thread 0", "Process 100"]),
            json!(["Thread 1", "Process 101"])
        ]
    );
    let built = Tree::of_loops(&Vec::from_iter((0..1000).map(|it| it * 50)), &[100.0, 20.0]);
    let text = built.text("report", &[]);
    assert!(
        text.lines().count() < 60 && text.contains("992 more"),
        "{text}"
    );
    assert_figures(
        &built.report(),
        &[("/region_count", 1000.0), ("/threads", 4.0)],
    );
    assert!(built.text("report", &["--sites"]).contains("\n  1099 "));
    let rows = timeline_rows(&built);
    assert_eq!(rows.len(), 4);
    assert_eq!(
        rows[3],
        json!(["Thread 3 +499", "500 processes in turn, from 101"])
    );
}

#[test]
fn so_do_a_thousand_threads() {
    let mut script = Script::new(1000);
    for lane in 0..1000 {
        script
            .on(lane)
            .until(lane as f64)
            .fork(REGION, &[])
            .pass(0.9);
        script.arrive().leave().end(Kind::Parallel, &[]);
    }
    let built = script.finish();
    let text = built.text("report", &[]);
    assert!(
        text.lines().count() < 50 && text.contains("100.0% work"),
        "{text}"
    );
    assert_eq!(timeline_rows(&built).len(), 2);
}
