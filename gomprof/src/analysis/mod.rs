//! From a trace to its [`Report`], in one streaming pass.

mod barriers;
mod baseline;
mod blocked;
mod breakdown;
mod cost;
mod coverage;
mod cpu;
mod cpu_users;
mod devices;
mod diff;
mod ending;
mod findings;
mod functions;
mod idle;
mod kernel;
mod lifetime;
mod locks;
mod loops;
mod metrics;
mod notices;
mod occupancy;
mod options;
mod pass;
mod processes;
mod remainder;
mod sample_log;
mod sample_sum;
mod samples;
mod span;
pub mod study;
mod tally;
mod tasks;
mod team_sizes;
mod verdict;
pub mod whatif;

pub use baseline::Baseline;
pub use diff::diff;
pub use lifetime::Lifetime;
pub use options::{Change, Options};
pub use processes::combine;
pub use sample_log::{SampleLog, TimedSample};
pub use span::PathStep;

use crate::events::{Observer, walk};
use crate::input::Input;
use crate::report::{FindingKind, Report, ratio, seconds};
use crate::sites::Sites;
use crate::stacks::Stack;
use crate::tree::ProcessTree;
use cpu_users::CpuUsers;
use functions::Functions;
use pass::Pass;
use remainder::Handover;

/// Of all the processes of a run.
pub fn report_of_run(tree: &mut ProcessTree, options: &Options) -> std::io::Result<Report> {
    combine(tree, |_, input| analyse(input, options).0)
}

/// Of one process.
pub fn report(input: &mut Input) -> Report {
    analyse(input, &Options::default()).0
}

/// Also gives the critical path in time order, but for stretches whose graph was too large to keep.
/// `companion` hears the same pass, and `log` takes its samples.
pub fn report_in_detail(
    input: &mut Input,
    companion: &mut impl Observer,
    log: SampleLog,
) -> (Report, Vec<PathStep>, SampleLog) {
    let options = Options {
        keeps_path: true,
        ..Options::default()
    };
    let (pass, log) = run_logged_pass(input, &options, companion, log);
    let (report, path) = conclude(pass, input, &options);
    (report, path, log)
}

/// As [`report_in_detail`], with the notices about samples in place of a report.
pub fn log_samples(
    input: &mut Input,
    companion: &mut impl Observer,
    log: SampleLog,
) -> (SampleLog, Vec<String>) {
    let (pass, log) = run_logged_pass(input, &Options::default(), companion, log);
    let notices = match input.trace.resources().sampling {
        Some(instr::event::Sampling::On) => {
            let users = CpuUsers::of(&input.trace, &pass);
            [
                pass.coverage.notice(),
                users.and_then(|it| it.unsampled_threads()),
            ]
        }
        other => [other.and_then(functions::why_no_samples), None],
    };
    (log, notices.into_iter().flatten().collect())
}

pub fn analyse(input: &mut Input, options: &Options) -> (Report, Vec<PathStep>) {
    let pass = run_pass(Pass::new(input, options), input, &mut ());
    conclude(pass, input, options)
}

/// Calls `visit` with the stack of every sample, and the nanoseconds that it stands for.
pub fn for_each_stack(input: &mut Input, mut visit: impl FnMut(&Sites, &Stack, f64)) {
    let pass = run_pass(Pass::new(input, &Options::default()), input, &mut ());
    for (key, sum) in pass.samples.all(&input.trace, input.window.is_none()) {
        let stack = input.sites.stack(key.sample);
        visit(&input.sites, &stack, sum.nanoseconds);
    }
}

fn run_pass(mut pass: Pass, input: &mut Input, companion: &mut impl Observer) -> Pass {
    let mut handover = Handover::default();
    walk(input, &mut (&mut (&mut pass, &mut handover), companion));
    remainder::add(&mut pass, input, handover);
    pass
}

fn run_logged_pass(
    input: &mut Input,
    options: &Options,
    companion: &mut impl Observer,
    log: SampleLog,
) -> (Pass, SampleLog) {
    let mut pass = Pass::new(input, options);
    pass.samples.log = Some(log);
    let mut pass = run_pass(pass, input, companion);
    let mut log = pass.samples.log.take().expect("a pass keeps its log");
    for (key, sum) in pass.samples.untimed(&input.trace, input.window.is_none()) {
        log.add_untimed(&mut input.sites, key.sample, sum);
    }
    log.threads = pass.breakdown.threads();
    (pass, log)
}

fn conclude(mut pass: Pass, input: &mut Input, options: &Options) -> (Report, Vec<PathStep>) {
    let unfinished = ending::unfinished(input, elapsed_seconds(input));
    let mut report = describe_pass(&mut pass, input, options);
    let mut growth = 1.0;
    if remainder::lacks_causes(input) && input.window.is_none() {
        let mut of_events = Pass::new(input, options);
        walk(input, &mut of_events);
        let events = describe_pass(&mut of_events, input, options);
        growth = ratio(
            report.unrecorded_run_seconds(),
            events.unrecorded_run_seconds(),
        )
        .unwrap_or(1.0);
        let is_measured = events.parallel_source == report.parallel_source;
        report.findings = if is_measured {
            events.findings
        } else {
            Vec::new()
        };
    }
    report.deadlock = ending::deadlock(&unfinished);
    report.unfinished = unfinished;
    if !report.deadlock.is_empty() {
        // Those waits never end, so they measure only how long the program was left to hang.
        (report.findings).retain(|finding| finding.kind != FindingKind::ContendedLock);
    }
    report.notices.extend(lifetime::notice(&report));
    report.verdict = verdict::of(&report, growth);
    (report, pass.span.outcome.forecast.path)
}

fn describe_pass(pass: &mut Pass, input: &mut Input, options: &Options) -> Report {
    let functions = Functions::of(&pass.samples, input);

    let mut report = describe_run(input);
    for (id, tally) in pass.tallies.iter() {
        let site = &mut report.sites[id as usize];
        site.count = tally.count;
        site.work_seconds = seconds(tally.work);
        site.wait_seconds = seconds(tally.wait);
        site.start_wait_seconds = seconds(tally.start_wait);
        site.idle_caused_seconds = tally.idle_caused / 1e9;
        site.region = tally.region;
        site.whole_region.work_seconds = seconds(tally.work_within);
    }
    pass.breakdown.fill(&mut report, input.trace.lanes());
    let limit = input.trace.totals().filter(|_| input.window.is_none());
    let limit = limit.map(|_| input.trace.duration_nanoseconds());
    pass.occupancy.fill(&mut report, limit);
    for (id, durations) in pass.durations.iter() {
        let site = &mut report.sites[id as usize];
        (site.latency, site.durations) = (durations.latency(), durations.clone());
    }
    std::mem::take(&mut pass.tasks).fill(&mut report, &pass.span.outcome.depends_on);
    pass.loops.fill(&mut report);
    pass.locks.fill(&mut report);
    pass.team_sizes.fill(&mut report);
    pass.devices.fill(&mut report, &input.trace);
    pass.kernel.fill(&mut report, &input.trace);
    pass.breakdown.blocked.fill(&mut report, &mut input.sites);
    functions.fill(&mut report, input);
    metrics::fill(&mut report, pass, &input.trace, &options.change);
    let notices = notices::all(&report, pass, &input.trace);
    report.notices.extend(notices);
    let users = CpuUsers::of(&input.trace, pass);
    (report.notices).extend(
        users
            .filter(|_| report.samples.is_some())
            .and_then(|it| it.unsampled_threads()),
    );
    report.findings = findings::find(&report, pass, &input.trace);
    report
}

fn elapsed_seconds(input: &Input) -> f64 {
    let totals = input.trace.totals().filter(|_| input.window.is_none());
    let past_limit = totals.map_or(0, instr::Totals::elapsed);
    seconds(input.trace.duration_nanoseconds()) + seconds(past_limit)
}

fn describe_run(input: &Input) -> Report {
    let process = input.trace.process();
    let notices = input.trace.notices().iter().copied();
    let notices = notices
        .chain(input.trace.late_notice())
        .map(|it| it.to_string());
    Report {
        file: input.path.to_string_lossy().into(),
        command: process.command.clone(),
        host: process.host.clone(),
        pid: process.pid,
        rank: process.rank,
        scheduler: process.scheduler.clone(),
        elapsed_seconds: elapsed_seconds(input),
        window_seconds: (input.window.as_ref()).map(|it| [it.start, it.end].map(seconds)),
        process_seconds: lifetime::stored_seconds(&input.trace),
        finished: input.trace.is_finished(),
        notices: notices.chain(input.sites.notices()).collect(),
        sites: input.sites.list(),
        ..Report::default()
    }
}
