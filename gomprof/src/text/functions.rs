//! The tables that come from samples and from the kernel's counts.

use super::{NAME_WIDTH, shorten, table};
use crate::report::{Function, Report, Site, SiteFunction, ratio};
use crate::sites::{file_name, short_function_name};
use crate::symbols::short_name;
use crate::units::{count, duration, percent};

pub const FEW: usize = 5;
const MANY: usize = 25;
/// A few samples say nothing of shares.
const LEAST_SECONDS: f64 = 20e-3;
const LEAST_SHARE: f64 = 0.005;
/// A function with less of a site's time is not named beside it.
const LEAST_SITE_SHARE: f64 = 0.15;
/// Two such names fit beside their shares.
const SITE_FUNCTION_WIDTH: usize = 24;

fn label(function: &Function, line: Option<u32>) -> String {
    let module = function.module.as_deref().map_or("", file_name);
    let place = match (function.file.as_deref().zip(line), &function.called_from) {
        (Some((file, line)), _) => format!("{}:{line}", file_name(file)),
        (None, Some(caller)) => format!("from {}", short_function_name(caller)),
        _ if function.name.starts_with(module) => String::new(),
        _ => format!("({module})"),
    };
    let width = NAME_WIDTH.saturating_sub(place.chars().count() + 1);
    shorten(
        format!("{} {place}", short_name(&function.name, width)).trim_end(),
        NAME_WIDTH,
    )
}

/// The sampled time, if there is enough to take shares of.
fn whole(report: &Report) -> Option<f64> {
    report
        .samples
        .map(|it| it.seconds)
        .filter(|&it| it >= LEAST_SECONDS)
}

fn function_table<'a>(
    functions: impl Iterator<Item = &'a Function>,
    whole: f64,
    heading: &str,
) -> String {
    let row = |it: &Function| {
        vec![
            percent(it.self_seconds / whole),
            duration(it.self_seconds),
            duration(it.total_seconds),
            duration(it.idle_caused_seconds),
            label(it, it.line),
        ]
    };
    table(
        &["CPU", "self", "total", "idle caused", heading],
        functions.map(row),
    )
}

/// The `most` functions with most time of their own.
pub fn hottest(report: &Report, most: usize) -> String {
    let Some(whole) = whole(report) else {
        return String::new();
    };
    let functions = report.functions.iter().take(most);
    function_table(
        functions.filter(|it| it.self_seconds >= LEAST_SHARE * whole),
        whole,
        "<Function",
    )
}

/// What `report --functions` adds.
pub fn render(report: &Report) -> String {
    let Some(whole) = whole(report) else {
        return "\nThe trace has too few samples for times by function.\n".into();
    };
    let mut callers: Vec<_> = report
        .functions
        .iter()
        .filter(|it| it.total_seconds > 2.0 * it.self_seconds)
        .collect();
    callers.retain(|it| it.total_seconds >= LEAST_SHARE * whole);
    callers.sort_by(|a, b| b.total_seconds.total_cmp(&a.total_seconds));
    let caller = |it: &&Function| {
        let idle = duration(it.total_idle_caused_seconds);
        vec![
            percent(it.total_seconds / whole),
            duration(it.total_seconds),
            idle,
            label(it, it.line),
        ]
    };
    let lines = report
        .functions
        .iter()
        .flat_map(|it| it.lines.iter().map(move |line| (it, line)));
    let mut lines: Vec<_> = lines
        .filter(|it| it.1.self_seconds >= LEAST_SHARE * whole)
        .collect();
    lines.sort_by(|a, b| b.1.self_seconds.total_cmp(&a.1.self_seconds));
    let lines = lines.iter().take(MANY).map(|(function, it)| {
        vec![
            percent(it.self_seconds / whole),
            duration(it.self_seconds),
            label(function, Some(it.line)),
        ]
    });
    [
        format!("\n{}", hottest(report, MANY)),
        super::sites::section(
            "CPU|total|idle caused|<Function, with its callees",
            callers.iter().take(MANY).map(caller).collect(),
        ),
        super::sites::section("CPU|self|<Line", lines.collect()),
    ]
    .concat()
}

/// Where a site's time is, if that is outside its own function: `in solve 62%, dot 20%`.
pub fn of_site(report: &Report, site: &Site) -> Option<String> {
    let has_samples = whole(report).is_some();
    (has_samples || site.blocked_at.is_some()).then_some(())?;
    // Samples are of CPU time alone.
    let blocked = site.blocked_seconds().map(|it| it / site.work_seconds);
    let parts = site
        .functions
        .iter()
        .filter(|it| has_samples && it.share >= LEAST_SITE_SHARE);
    let parts: Vec<_> = parts
        .map(|it| (&report.functions[it.function], it))
        .collect();
    let own = site.location.compiled().function.as_ref();
    let is_own = |it: &Function| !site.is_serial() && own == Some(&it.name);
    let part = |&(function, part): &(&Function, &SiteFunction)| {
        let name = match function.python_file().zip(part.line) {
            Some((file, line)) => format!("{}:{line}", file_name(file)),
            None => short_name(&function.name, SITE_FUNCTION_WIDTH),
        };
        let share = part.share * (1.0 - blocked.unwrap_or(0.0));
        format!("{name} {:.0}%", share * 100.0)
    };
    let list = Vec::from_iter(parts.iter().take(2).map(part)).join(", ");
    let functions = (!parts.iter().all(|it| is_own(it.0))).then(|| format!("in {list}"));
    let line = site.blocked_at.as_ref();
    let line = line.map(|it| format!(" (longest at {}:{})", file_name(&it.file), it.line));
    let line = line.unwrap_or_default();
    let blocked = blocked.map(|share| format!("blocked {:.0}%{line}", share * 100.0));
    blocked
        .into_iter()
        .chain(functions)
        .reduce(|a, b| format!("{a}, {b}"))
}

/// The rows of the sites at which the kernel had a part worth seeing.
pub fn kernel_rows(report: &Report, sites: &[&Site]) -> Vec<Vec<String>> {
    let row = |site: &&Site| {
        let it = site.kernel?;
        (ratio(it.seconds + it.runnable_seconds, report.thread_seconds)? >= LEAST_SHARE).then(
            || {
                vec![
                    shorten(&site.name, NAME_WIDTH),
                    duration(it.seconds),
                    count(it.page_faults),
                    duration(it.runnable_seconds),
                ]
            },
        )
    };
    sites.iter().filter_map(row).collect()
}
