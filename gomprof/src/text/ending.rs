//! Where each thread was when the trace ended, and what that means.

use super::{NAME_WIDTH, paragraph, shorten, table};
use crate::report::{Report, SiteId, Unfinished};
use crate::units::{duration, plural};

/// Of a long list of threads or rows, this many are shown.
const MOST_SHOWN: usize = 16;

pub fn render(report: &Report) -> String {
    if report.unfinished.is_empty() {
        return verdict(report);
    }
    let headings = ["<thread", "<was", "<at", "for", "<waiting for"];
    let groups = group_alike(&report.unfinished);
    let rows = groups.iter().take(MOST_SHOWN).map(|it| row(report, it));
    let rest: usize = groups.iter().skip(MOST_SHOWN).map(Vec::len).sum();
    let rest = (rest > 0).then(|| vec![format!("{rest} more")]);
    let rows = table(&headings, rows.chain(rest));
    format!("When the trace ended\n{rows}{}", verdict(report))
}

/// Threads that do the same at the same place share a row. Those that others wait for come first.
fn group_alike(threads: &[Unfinished]) -> Vec<Vec<&Unfinished>> {
    let key = |it: &Unfinished| {
        (
            it.awaits == Some("barrier"),
            it.site,
            it.awaits,
            it.holder_lane,
        )
    };
    let mut threads: Vec<_> = threads.iter().collect();
    threads.sort_by_key(|it| key(it));
    let groups = threads.chunk_by(|a, b| key(a) == key(b) && a.event == b.event);
    let mut groups: Vec<_> = groups.map(<[_]>::to_vec).collect();
    groups.sort_by_key(|group| (key(group[0]).0, group[0].lane));
    groups
}

fn row(report: &Report, group: &[&Unfinished]) -> Vec<String> {
    let name = |site: SiteId| shorten(&report.site(site).name, NAME_WIDTH);
    let first = group[0];
    let lengths = group.iter().map(|it| it.until_seconds - it.since_seconds);
    let mut awaited: Vec<_> = group
        .iter()
        .flat_map(|it| it.awaited_lanes.clone())
        .collect();
    awaited.sort_unstable();
    awaited.dedup();
    let awaited = match (first.holder_site, awaited.is_empty()) {
        (_, true) => String::new(),
        (Some(site), _) => format!("{}, which took it at {}", threads(&awaited), name(site)),
        (None, _) => threads(&awaited),
    };
    vec![
        ranges(&group.iter().map(|it| it.lane).collect::<Vec<_>>()),
        doing(first).into(),
        name(first.site),
        duration(lengths.fold(f64::MAX, f64::min).max(0.0)),
        awaited,
    ]
}

fn doing(thread: &Unfinished) -> &'static str {
    match (thread.awaits, thread.event) {
        (Some("barrier"), _) => "at a barrier",
        (Some("children"), _) => "in a taskwait",
        (Some("taskgroup"), _) => "ending a taskgroup",
        (Some("dependences"), _) => "awaiting dependences",
        (Some("event"), _) => "awaiting an event",
        (Some("ordered" | "doacross"), _) => "awaiting its turn",
        (Some("critical"), _) => "entering a critical",
        (Some(_), _) => "awaiting a lock",
        (None, "IMPLICIT_TASK") => "running a region",
        (None, "TASK_EXECUTION" | "TASK_EXE_IMMI" | "TASK_EXE_TASKWAIT") => "running a task",
        (None, "LOOP" | "LOOP_CHUNK") => "running a loop",
        (None, "MPI") => "in an MPI call",
        (None, "TARGET_WAIT") => "awaiting a device",
        (None, _) => "in the runtime",
    }
}

pub fn verdict(report: &Report) -> String {
    if report.unfinished.is_empty() {
        let text = "When the trace ended, no thread was in a parallel region, a task or a wait.\n";
        return if report.finished { "" } else { text }.into();
    }
    let thread = |lane: usize| report.unfinished.iter().find(|it| it.lane == lane);
    if let Some((first, rest)) = report.deadlock.split_first() {
        let links = report.deadlock.iter().zip(rest.iter().chain([first]));
        let links = links
            .take(MOST_SHOWN)
            .filter_map(|(&lane, &next)| Some(link(report, thread(lane)?, next)));
        let size = plural(report.deadlock.len() as u64, "thread");
        return format!("Deadlock of {size}\n") + &links.collect::<String>();
    }
    let mut holders = report.unfinished.iter().filter_map(|it| it.holder_lane);
    if let Some(holder) = holders.find(|&holder| thread(holder).is_none()) {
        let text = format!(
            "Thread {holder} holds a lock, but is in no region or task: it left the lock set, or \
             has ended."
        );
        return paragraph("", &text);
    }
    let is_stuck = |it: &Unfinished| it.awaits.is_some() && it.has_settled();
    if report.unfinished.iter().all(is_stuck) {
        let text = "Every thread was waiting. Look for a detached task whose event is never \
                    fulfilled, a lock that was never initialized, or a barrier or ordered section \
                    that only some threads reach.";
        return paragraph("", text);
    }
    String::new()
}

fn link(report: &Report, thread: &Unfinished, next: usize) -> String {
    let name = |site: SiteId| &report.site(site).name;
    let whom = match next == thread.lane {
        true => "it".into(),
        false => format!("thread {next}"),
    };
    let why = match (thread.holder_site, thread.awaits) {
        (Some(site), _) => format!("that {whom} took at {}", name(site)),
        (None, Some("barrier")) => format!("that {whom} has not reached"),
        (None, _) => format!("for a task that {whom} runs"),
    };
    let (lane, doing, place) = (thread.lane, doing(thread), name(thread.site));
    paragraph("  ", &format!("thread {lane} is {doing} ({place}) {why}"))
}

fn threads(lanes: &[usize]) -> String {
    let noun = if lanes.len() == 1 {
        "thread"
    } else {
        "threads"
    };
    format!("{noun} {}", ranges(lanes))
}

/// As in `0-3,7`.
fn ranges(lanes: &[usize]) -> String {
    let runs = lanes.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    shorten(&runs.collect::<Vec<_>>().join(","), 24)
}
