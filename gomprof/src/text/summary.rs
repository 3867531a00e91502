//! The report on one screen.

use super::{
    NAME_WIDTH, command_line, devices, ending, findings, notes, paragraph, shorten, table,
};
use crate::report::{CpuUse, Report, Site, Source, TimeBreakdown, ratio};
use crate::units::{count, duration, percent, plural, printable};

const LISTED_REGIONS: usize = 3;
/// More threads than this share their bars.
const MOST_BARS: usize = 16;
const BAR_WIDTH: usize = 60;
/// In the order of [`TimeBreakdown::terms`].
const BAR_MARKS: [char; 9] = ['#', 'r', 'q', '.', '-', 'w', 'L', 'M', ' '];
const LEGEND: &str = "# work  r runtime  q queue  . barrier  - no tasks  w taskwait  L lock";

pub fn render(report: &Report) -> String {
    let verdict = match report.region_count > 0 || !report.findings.is_empty() {
        true => findings(&report.findings),
        false => String::new(),
    };
    let sections = [
        overview(report),
        regions(report),
        metrics(report),
        bars(report),
        devices::render(report, devices::FEW),
        ending::render(report),
        verdict,
        notes(&report.notices),
    ];
    let sections: Vec<_> = sections.into_iter().filter(|it| !it.is_empty()).collect();
    sections.join("\n")
}

fn line(label: &str, text: &str) -> String {
    paragraph(&format!("{label:<19}"), text)
}

fn overview(report: &Report) -> String {
    let sequential = match (report.sequential_seconds, report.sequential_source) {
        (Some(time), Some(Source::Baseline)) => {
            format!("{} (baseline: a run on one thread)", duration(time))
        }
        (Some(time), _) => duration(time),
        (None, _) => {
            "unknown: use `gomprof run --baseline`, or set_sequential_start and _end".into()
        }
    };
    let serial = duration(report.serial_seconds);
    let parallel = match report.parallel_source {
        Source::Marks => format!("between the marks, {serial} of it serial"),
        _ if report.region_count > 1 => format!("in regions, with {serial} between them"),
        _ => "in regions".into(),
    };
    let parallel = format!(
        "{} {parallel}; {}, scheduler {}",
        duration(report.parallel_seconds),
        plural(report.threads.into(), "thread"),
        report.scheduler,
    );
    let tasks = format!(
        "{} in {} ({} enqueued, {} in place)",
        duration(report.tasks.total_seconds),
        plural(report.tasks.created, "task"),
        count(report.tasks.enqueued),
        count(report.tasks.immediate),
    );
    [
        format!("{:<19}{}\n", "File", printable(&report.file)),
        format!("{:<19}{}\n", "Command", command_line(&report.command)),
        line("Sequential time", &sequential),
        line("Parallel time", &parallel),
        line("Total task time", &tasks),
    ]
    .concat()
}

fn regions(report: &Report) -> String {
    match (report.regions.len(), report.region_count, report.threads) {
        (0, 0, 1) => return "No parallel region was recorded.\n".into(),
        // They ended after the size limit or the end mark.
        (0, ..) => return String::new(),
        _ => {}
    }
    let listed = report.regions.iter().take(LISTED_REGIONS);
    let rows = listed.map(|region| {
        vec![
            shorten(&report.site(region.site).name, NAME_WIDTH),
            duration(region.start_seconds),
            duration(region.end_seconds),
            duration(region.elapsed_seconds),
        ]
    });
    let more = report.region_count.saturating_sub(rows.len() as u64);
    let more = (more > 0).then(|| vec![format!("and {} more", count(more))]);
    table(&["<Region", "start", "end", "elapsed"], rows.chain(more))
}

fn metrics(report: &Report) -> String {
    let unknown = || "unknown without the sequential time".to_string();
    let no_tasks = || "no tasks".to_string();
    let speedup = report.speedup.map(|speedup| {
        let efficiency = percent(speedup / f64::from(report.threads));
        let whole = report.process_speedup;
        let whole = whole.map(|whole| format!("; {whole:.2} for the whole process"));
        format!(
            "{speedup:.2} ({efficiency} of ideal){}",
            whole.unwrap_or_default()
        )
    });
    let cutoff = report.cutoff_rate.map(percent);
    let average = report.average_task_seconds.map(|average| {
        let overhead = report.task_overhead.zip(report.task_cost_seconds);
        let overhead = overhead.map(|(rate, cost)| {
            let (rate, cost) = (percent(rate), duration(cost));
            format!("; queuing one costs {cost}, an overhead of {rate}")
        });
        duration(average) + &overhead.unwrap_or_default()
    });
    let sync = &report.sync_overhead;
    let sync = format!(
        "queue {}, barrier {}, insufficient tasks {}, taskwait {}, locks {}",
        percent(sync.global_queue),
        percent(sync.barrier),
        percent(sync.insufficient_tasks),
        percent(sync.taskwait_pending),
        percent(sync.locks),
    );
    let extra = extra_computation(report);
    [
        line("Speedup", &speedup.unwrap_or_else(unknown)),
        line("Run-time cut-off", &cutoff.unwrap_or_else(no_tasks)),
        line("Average task time", &average.unwrap_or_else(no_tasks)),
        line("Extra computation", &extra.unwrap_or_else(unknown)),
        line("Synchronization", &sync),
        span(report).unwrap_or_default(),
    ]
    .concat()
}

fn extra_computation(report: &Report) -> Option<String> {
    let cpu = &report.cpu;
    let mut text = percent(report.extra_parallel_computation?);
    if let Some((off, on)) = cpu.extra_off_cpu_seconds.zip(cpu.extra_on_cpu_seconds) {
        text += &format!(": {} off the CPU, {} on it", duration(off), duration(on));
    }
    let growth = |pick: fn(CpuUse) -> Option<u64>| {
        ratio(pick(cpu.parallel?)? as f64, pick(cpu.sequential?)? as f64)
    };
    let growths = [
        ("cycles", growth(|it| it.cycles)),
        ("instructions", growth(|it| it.instructions)),
        ("cache misses", growth(|it| it.cache_misses)),
    ];
    for (name, growth) in growths {
        text.extend(growth.map(|growth| format!("; {name} ×{growth:.2}")));
    }
    let missing = cpu.counters_missing.as_ref();
    text.extend(missing.map(|reason| format!(" (no cycle counts: {reason})")));
    Some(text)
}

fn span(report: &Report) -> Option<String> {
    let text = format!(
        "{} and {}: parallelism {}{:.1}",
        duration(report.work_seconds),
        duration(report.span_seconds),
        if report.parallelism_is_lower_bound {
            "at least "
        } else {
            ""
        },
        report.parallelism?,
    );
    let predictions = report.predictions.iter().skip(1);
    let predictions: Vec<_> = predictions
        .map(|it| format!("{}: {:.1}", it.threads, it.speedup))
        .collect();
    let mut predictions = predictions.join("  ");
    let is_static = |site: &&Site| {
        site.loop_
            .as_ref()
            .is_some_and(|it| it.chunks.is_none() && it.schedule == "static")
    };
    let in_static_loops: f64 = report
        .sites
        .iter()
        .filter(is_static)
        .map(|it| it.span_seconds)
        .sum();
    if in_static_loops > report.span_seconds / 2.0 {
        predictions += "\n(if code between barriers is a loop with iterations for every thread)";
    }
    if report.run_seconds() > 1.1 * report.parallel_seconds {
        predictions += "\n(of the regions alone, without the serial code between them)";
    }
    let labels = ["Predicted speedup", "", ""]
        .into_iter()
        .zip(predictions.lines());
    let predictions: String = labels.map(|(label, text)| line(label, text)).collect();
    Some(line("Work and span", &text) + &predictions)
}

fn bars(report: &Report) -> String {
    let lanes = report.lanes.iter().enumerate();
    let lanes: Vec<_> = lanes.filter(|(_, it)| it.books.total() > 0.0).collect();
    if lanes.is_empty() {
        return String::new();
    }
    let bar = |group: &[(usize, &crate::report::Lane)]| {
        let label = match group {
            [(first, _), .., (last, _)] => format!("threads {first}-{last}"),
            _ => format!("thread {}", group[0].0),
        };
        let breakdown: Vec<_> = group.iter().map(|(_, lane)| lane.books).collect();
        let whole = report.parallel_seconds * group.len() as f64;
        let work = ratio(breakdown.iter().map(|it| it.work).sum(), whole).unwrap_or(0.0);
        let (bar, work) = (bar(&breakdown, whole), percent(work));
        format!("{label:<18}|{bar:<BAR_WIDTH$}| {work:>6} work\n")
    };
    let bars: String = lanes
        .chunks(lanes.len().div_ceil(MOST_BARS))
        .map(bar)
        .collect();
    let mpi = if report.books.mpi > 0.0 {
        "  M MPI"
    } else {
        ""
    };
    format!("{bars}{:19}{LEGEND}{mpi}\n", "")
}

/// Rounds where each term ends, and not its length, so that the errors do not add up.
fn bar(breakdown: &[TimeBreakdown], whole: f64) -> String {
    let (mut bar, mut sum) = (String::new(), 0.0);
    for (term, mark) in BAR_MARKS.into_iter().enumerate() {
        sum += breakdown.iter().map(|it| it.terms()[term].1).sum::<f64>();
        let end = ratio(sum, whole).unwrap_or(0.0).min(1.0) * BAR_WIDTH as f64;
        bar.extend((bar.len()..end.round() as usize).map(|_| mark));
    }
    bar
}
