//! Compares the runs before and after a change, site by site.

use super::study::whole_breakdown;
use crate::report::{Diff, Report, Site, SiteDiff, SiteKind};
use std::collections::HashMap;

type Function<'a> = (SiteKind, Option<&'a str>);

fn function_of(site: &Site) -> Function<'_> {
    (site.kind, site.location.function.as_deref())
}

/// The sites of each kind in each function, in their order there.
fn by_function(report: &Report) -> HashMap<Function<'_>, Vec<&Site>> {
    let mut functions = HashMap::<_, Vec<&Site>>::new();
    for site in report.sites.iter().filter(|site| site.count > 0) {
        functions.entry(function_of(site)).or_default().push(site);
    }
    for sites in functions.values_mut() {
        // One line of Python may reach many constructs.
        sites.sort_by_key(|site| (site.location.line, site.location.offset, &site.name));
    }
    functions
}

/// Edits move lines, so sites are paired by their order within a function, where both versions
/// have as many of a kind there, and otherwise by name.
///
/// A static loop is no site, but a part of its barrier's or region's. So where the versions differ
/// in their loops, as after a new schedule, the other loops count there too.
pub fn diff(reports: [&Report; 2]) -> Diff {
    let functions = reports.map(by_function);
    let is_alike = |function| {
        let [before, after] = functions
            .each_ref()
            .map(|it| it.get(&function).map(Vec::len));
        before == after
    };
    let mut rows = HashMap::<_, SiteDiff>::new();
    for (side, report) in reports.into_iter().enumerate() {
        for site in report.sites.iter().filter(|site| site.count > 0) {
            let barrier = site.loop_.as_ref().and_then(|it| it.barrier);
            let barrier = barrier.filter(|_| !is_alike(function_of(site)));
            let shown = barrier.map_or(site, |id| report.site(id));
            let function = function_of(shown);
            let alike = functions[side]
                .get(&function)
                .filter(|_| is_alike(function));
            let order = alike.and_then(|sites| sites.iter().position(|it| it.id == shown.id));
            let row = rows
                .entry((function, order.ok_or(&shown.name)))
                .or_default();
            (row.kind, row.name) = (shown.kind, shown.name.clone());
            row.count[side] += if barrier.is_some() { 0 } else { site.count };
            row.work_seconds[side] += site.work_seconds;
            row.wait_seconds[side] += site.all_wait_seconds();
            row.idle_caused_seconds[side] += site.idle_caused_seconds;
        }
    }
    let mut sites: Vec<_> = rows.into_values().collect();
    let change = |row: &SiteDiff| -> f64 {
        let pairs = [row.work_seconds, row.wait_seconds, row.idle_caused_seconds];
        pairs.iter().map(|[a, b]| (b - a).abs()).sum()
    };
    sites.sort_by(|a, b| (change(b).total_cmp(&change(a))).then_with(|| a.name.cmp(&b.name)));
    Diff {
        files: reports.map(|report| report.file.clone()),
        threads: reports.map(|report| report.threads),
        seconds: reports.map(Report::run_seconds),
        books: reports.map(|report| whole_breakdown(report, report.threads)),
        sites,
        finished: reports.map(|report| report.finished),
        notices: notices(reports),
    }
}

/// One that is not true of both runs starts with its run's file.
fn notices([before, after]: [&Report; 2]) -> Vec<String> {
    let mut notices = Vec::new();
    for (report, other) in [(before, after), (after, before)] {
        if !report.finished {
            notices.push(format!(
                "{} holds only a part of its run, so the times do not say which run is faster.",
                report.file
            ));
        }
        if report.run_seconds() == 0.0 {
            notices.push(format!(
                "{} has no parallel region or marks, so none of its time is measured.",
                report.file
            ));
        }
        let own = report
            .notices
            .iter()
            .filter(|it| !other.notices.contains(it));
        notices.extend(own.map(|notice| format!("{}: {notice}", report.file)));
    }
    let shared = before
        .notices
        .iter()
        .filter(|it| after.notices.contains(it));
    notices.extend(shared.cloned());
    notices
}
