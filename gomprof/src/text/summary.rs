//! The report: what to change first, then where the time went, and then the metrics.

use super::{
    NAME_WIDTH, command_line, devices, ending, findings, functions, kind_name, line, metrics,
    notes, processes, shorten, sites, table, team_sizes,
};
use crate::report::{Report, Site, SiteId, SiteKind, TimeBreakdown, ratio};
use crate::units::{count, duration, percent, printable};

const LISTED_SITES: usize = 5;
/// A site with less of the threads' time than this is not listed.
const LEAST_SITE_SHARE: f64 = 0.01;
const LISTED_REGIONS: usize = 3;
/// More threads than this share their bars.
const MOST_BARS: usize = 8;
const BAR_WIDTH: usize = 60;
/// In the order of [`TimeBreakdown::terms`].
const BAR_MARKS: [char; 9] = ['#', 'r', 'q', '.', '-', 'w', 'L', 'M', ' '];
const LEGEND: &str = "# work  r runtime  . barrier  L lock";
const TASKS_LEGEND: &str = "  q queue  - no tasks  w taskwait";

pub fn render(report: &Report) -> String {
    let has_run = report.region_count > 0 || !report.findings.is_empty();
    let sections = [
        heading(report),
        ending::render(report),
        if has_run {
            findings(&report.findings, &report.verdict)
        } else {
            String::new()
        },
        functions::hottest(report, functions::FEW),
        busiest_sites(report),
        processes::render(report, processes::FEW),
        team_sizes::render(report, team_sizes::FEW),
        devices::render(report, devices::FEW),
        metrics::overview(report) + &metrics::render(report),
        regions(report),
        latencies(report),
        bars(report),
        notes(&report.notices),
    ];
    let sections: Vec<_> = sections.into_iter().filter(|it| !it.is_empty()).collect();
    sections.join("\n")
}

fn heading(report: &Report) -> String {
    let verdict = Some(&report.verdict.message).filter(|it| !it.is_empty());
    [
        format!("{:<19}{}\n", "File", printable(&report.file)),
        format!("{:<19}{}\n", "Command", command_line(&report.command)),
        verdict.map_or(String::new(), |it| line("Verdict", it)),
    ]
    .concat()
}

/// No site counts the wait of the threads that serial code leaves idle.
fn wait(site: &Site) -> f64 {
    match site.is_serial() {
        true => site.idle_caused_seconds,
        false => site.all_wait_seconds(),
    }
}

/// Each with its share of the threads' time. The busiest comes first.
fn busy_sites(report: &Report) -> Vec<(&Site, f64)> {
    // The time in a user region is also that of other sites.
    let sites = report.sites.iter().filter(|it| it.kind != SiteKind::User);
    let time = |site: &Site| site.work_seconds + wait(site);
    let whole = match report.processes.len() {
        ..=1 => report.run_seconds() * f64::from(report.threads),
        _ => sites.clone().map(time).sum(),
    };
    let shares = sites.map(|site| (site, ratio(time(site), whole).unwrap_or(0.0)));
    let mut busy = Vec::from_iter(shares.filter(|it| it.1 >= LEAST_SITE_SHARE));
    busy.sort_by(|a, b| b.1.total_cmp(&a.1));
    busy
}

pub fn listed_sites(report: &Report) -> Vec<SiteId> {
    let listed = busy_sites(report).into_iter().take(LISTED_SITES);
    listed.map(|(site, _)| site.id).collect()
}

fn busiest_sites(report: &Report) -> String {
    let sites = busy_sites(report);
    let row = |site: &Site, share| {
        vec![
            percent(share),
            duration(site.work_seconds),
            duration(wait(site)),
            count(site.count),
            kind_name(site.kind),
            shorten(&site.name, NAME_WIDTH),
        ]
    };
    let rows = |&(site, share): &(&Site, f64)| {
        let functions = functions::of_site(report, site)
            .map(|it| last_cell(shorten(&format!("  {it}"), NAME_WIDTH)));
        [row(site, share)].into_iter().chain(functions)
    };
    let more = sites.len().saturating_sub(LISTED_SITES);
    let more = (more > 0).then(|| last_cell(format!("and {more} more in `report --sites`")));
    match sites.is_empty() {
        true => String::new(),
        false => table(
            &["time", "work", "wait", "count", "<kind", "<Site"],
            sites.iter().take(LISTED_SITES).flat_map(rows).chain(more),
        ),
    }
}

/// A row of the table of sites with text only where their names are.
fn last_cell(text: String) -> Vec<String> {
    [vec![String::new(); 5], vec![text]].concat()
}

fn regions(report: &Report) -> String {
    match (report.regions.len(), report.region_count, report.threads) {
        (0, 0, 1) if report.window_seconds.is_none() => {
            return "No parallel region was recorded.\n".into();
        }
        // They ended after the size limit or the end mark, or lie outside the window.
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

/// Of the sites that run often, those that take longest in all.
fn latencies(report: &Report) -> String {
    let mut often = Vec::from_iter(report.sites.iter().filter(|it| it.latency.is_some()));
    often.sort_by_key(|site| std::cmp::Reverse(site.durations.sum));
    let rows = often.into_iter().filter_map(sites::latency_row);
    let table = sites::section(sites::LATENCY_HEADINGS, rows.take(LISTED_REGIONS).collect());
    table.trim_start_matches('\n').into()
}

fn bars(report: &Report) -> String {
    let lanes = report.lanes.iter().enumerate();
    let lanes: Vec<_> = lanes.filter(|(_, it)| it.books.total() > 0.0).collect();
    if lanes.is_empty() {
        return String::new();
    }
    // Then T is not the time of any of them.
    let take_turns = report.processes.len() > 1 || lanes.len() > 2 * report.threads as usize;
    let bar = |group: &[(usize, &crate::report::Lane)]| {
        let label = match group {
            [(first, _), .., (last, _)] => format!("threads {first}-{last}"),
            _ => format!("thread {}", group[0].0),
        };
        let breakdown: Vec<_> = group.iter().map(|(_, lane)| lane.books).collect();
        let whole = match take_turns {
            true => breakdown.iter().map(TimeBreakdown::total).sum(),
            false => report.parallel_seconds * group.len() as f64,
        };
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
    let tasks = if report.has_tasks() { TASKS_LEGEND } else { "" };
    format!("{bars}{:19}{LEGEND}{tasks}{mpi}\n", "")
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
