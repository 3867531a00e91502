//! The tables by site.

use super::{
    NAME_WIDTH, devices, functions, kind_name, or_dash, processes, shorten, table, team_sizes,
};
use crate::report::{Report, Site, TaskTimes, ratio};
use crate::units::{count, duration, percent};

pub(super) const LATENCY_HEADINGS: &str = "<Latency|count|median|90%|99%|longest";

pub fn render(report: &Report) -> String {
    let mut sites: Vec<_> = report.sites.iter().filter(|it| it.has_run()).collect();
    let weight = |site: &Site| site.work_seconds + site.wait_seconds;
    sites.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let code = |site: &&Site| {
        vec![
            site.id.to_string(),
            (site.barrier_kind).map_or_else(|| kind_name(site.kind), |it| format!("{it} barrier")),
            name(site),
            count(site.count),
            duration(site.work_seconds),
            duration(site.all_wait_seconds()),
            duration(site.idle_caused_seconds),
            or_dash(ratio(site.span_seconds, report.span_seconds), percent),
        ]
    };
    let headings = "#|<kind|<Site|count|work|wait|idle caused|of span";
    [
        section(headings, sites.iter().map(code).collect()),
        section(
            "<Tasks|depth|count|cut off|total|median|90%|99%|longest",
            sites.iter().flat_map(|site| task_rows(site)).collect(),
        ),
        section(
            LATENCY_HEADINGS,
            sites.iter().filter_map(|site| latency_row(site)).collect(),
        ),
        section(
            "<Loop|<schedule|executions|iterations|chunks|imbalance|to gain",
            sites.iter().filter_map(|site| loop_row(site)).collect(),
        ),
        section(
            "<Lock|<kind|taken|contended|wait|hold|wait caused",
            sites.iter().filter_map(|site| lock_row(site)).collect(),
        ),
        match team_sizes::render(report, usize::MAX) {
            none if none.is_empty() => none,
            table => "\n".to_string() + &table,
        },
        section(
            "<Kernel's part|in kernel|page faults|waited for a CPU",
            functions::kernel_rows(report, &sites),
        ),
        section(
            "<Site|<CPU time",
            sites
                .iter()
                .filter_map(|site| Some(vec![name(site), functions::of_site(report, site)?]))
                .collect(),
        ),
        match report.devices.is_empty() {
            true => String::new(),
            false => "\n".to_string() + &devices::render(report, usize::MAX),
        },
        match report.processes.len() > processes::FEW {
            true => "\n".to_string() + &processes::render(report, usize::MAX),
            false => String::new(),
        },
    ]
    .concat()
}

pub(super) fn section(headings: &str, rows: Vec<Vec<String>>) -> String {
    match rows.is_empty() {
        true => String::new(),
        false => "\n".to_string() + &table(&headings.split('|').collect::<Vec<_>>(), rows),
    }
}

fn name(site: &Site) -> String {
    shorten(&site.name, NAME_WIDTH)
}

fn task_rows(site: &Site) -> Vec<Vec<String>> {
    let Some(tasks) = &site.tasks else {
        return Vec::new();
    };
    let row = |name: String, depth: String, times: &TaskTimes| {
        vec![
            name,
            depth,
            count(times.counts.created),
            percent(times.cutoff_rate),
            duration(times.counts.total_seconds),
            or_dash(times.median_seconds, duration),
            or_dash(times.p90_seconds, duration),
            or_dash(times.p99_seconds, duration),
            or_dash(times.max_seconds, duration),
        ]
    };
    let mut rows = vec![row(name(site), "all".into(), &tasks.all)];
    if tasks.by_depth.len() > 1 {
        let depths = tasks.by_depth.iter();
        rows.extend(depths.map(|it| row(String::new(), it.depth.to_string(), &it.times)));
    }
    rows
}

pub(super) fn latency_row(site: &Site) -> Option<Vec<String>> {
    let it = site.latency?;
    let times = [
        it.median_seconds,
        it.p90_seconds,
        it.p99_seconds,
        it.max_seconds,
    ];
    Some([&[name(site), count(it.count)][..], &times.map(duration)].concat())
}

fn loop_row(site: &Site) -> Option<Vec<String>> {
    let shared = site.loop_.as_ref()?;
    Some(vec![
        name(site),
        shared.schedule.into(),
        count(shared.executions),
        or_dash(shared.iterations, count),
        or_dash(shared.chunks, count),
        percent(shared.imbalance),
        duration(shared.imbalance_seconds),
    ])
}

fn lock_row(site: &Site) -> Option<Vec<String>> {
    let lock = site.lock.as_ref()?;
    Some(vec![
        name(site),
        lock.kind.into(),
        count(site.count),
        count(lock.contended),
        duration(site.wait_seconds),
        duration(lock.hold_seconds),
        duration(lock.wait_caused_seconds),
    ])
}
