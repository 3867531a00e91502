//! What the pass found that limits the figures, as sentences.

use super::pass::Pass;
use crate::report::{Report, ratio};
use crate::units::{count, duration, percent, plural};
use instr::Trace;

pub fn all(report: &Report, pass: &Pass, trace: &Trace) -> Vec<String> {
    let unended = "The trace ends between set_sequential_start and set_sequential_end.";
    let rest = [
        report.samples.as_ref().and_then(|_| pass.coverage.notice()),
        pass.ends_in_sequential.then(|| unended.into()),
    ];
    let first = too_few_cpus(report, trace).into_iter();
    let notices = first.chain(of_figures(report, !trace.stacks().early.is_empty()));
    notices.chain(rest.into_iter().flatten()).collect()
}

/// Those that follow from the report. `has_start_up` says that samples came before time 0.
pub fn of_figures(report: &Report, has_start_up: bool) -> impl Iterator<Item = String> + use<> {
    let notices = [
        folded_tasks(report),
        recording(report),
        window(report, has_start_up),
    ];
    notices.into_iter().flatten()
}

fn too_few_cpus(report: &Report, trace: &Trace) -> Option<String> {
    let cpus = trace.process().cpus;
    let off_cpu = ratio(report.cpu.parallel?.off_cpu_seconds, report.work_seconds)?;
    (cpus > 0 && report.threads > cpus && off_cpu > 0.5).then(|| {
        format!(
            "{} shared {}, and {} of their work was off the CPU. Work, span and predictions \
             include any wait for a core.",
            plural(report.threads.into(), "thread"),
            plural(cpus.into(), "CPU"),
            percent(off_cpu),
        )
    })
}

fn folded_tasks(report: &Report) -> Option<String> {
    (report.tasks.folded > 0).then(|| {
        format!(
            "{} tasks came too fast to record one by one. Counts are exact, their times are \
             estimates, and parallelism and predictions are lower bounds; GOMP_RS_TRACE_DETAIL=full records all.",
            count(report.tasks.folded)
        )
    })
}

fn recording(report: &Report) -> Option<String> {
    let delay = report.recording.delay_seconds;
    (report.is_slowed_by_recording()).then(|| {
        format!(
            "Recording made the run about {} longer than the {} that it would take. That counts as \
             the runtime's time, and is left out of work, task times, gains and predictions, \
             though not of events and the timeline.",
            duration(delay),
            duration(report.unrecorded_run_seconds()),
        )
    })
}

fn window(report: &Report, has_start_up: bool) -> Option<String> {
    let [from, to] = report.window_seconds?.map(duration);
    let folded = match report.tasks.folded {
        0 => "",
        _ => " Folded tasks may be counted up to 50 ms late.",
    };
    let start_up = match report.window_seconds?[0] == 0.0 && has_start_up {
        true => " Time 0 is the first OpenMP call, so the code before that is left out.",
        false => "",
    };
    Some(format!(
        "The figures are of the time from {from} to {to}, which has no sequential \
         time.{start_up}{folded}"
    ))
}
