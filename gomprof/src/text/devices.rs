//! The devices, and the sites that used them.

use super::{NAME_WIDTH, or_dash, shorten, table};
use crate::report::devices::{Copies, Device, TargetSite};
use crate::report::{Report, Site, json_name, ratio};
use crate::units::{bytes, count, duration, percent};

/// How many sites the report on one screen lists.
pub const FEW: usize = 5;

fn copies(copies: Copies) -> String {
    match copies.count {
        0 => "-".into(),
        _ => format!("{} in {}", bytes(copies.bytes), duration(copies.seconds)),
    }
}

fn device_row(device: &Device) -> Vec<String> {
    vec![
        shorten(
            &format!("{} {}", device.number, device.name),
            NAME_WIDTH / 2,
        ),
        count(device.work.kernels),
        duration(device.work.kernel_seconds),
        copies(device.work.to_device),
        copies(device.work.from_device),
        or_dash(ratio(device.idle_seconds, device.span_seconds), percent),
    ]
}

fn site_row(&(site, target): &(&Site, &TargetSite)) -> Vec<String> {
    vec![
        shorten(&site.name, NAME_WIDTH - 12),
        count(site.count),
        duration(target.work.kernel_seconds),
        duration(target.work.launch_seconds + target.work.allocate_seconds),
        duration(target.work.copy_seconds()),
        duration(target.waited_seconds),
        or_dash(target.fastest_on, |it| json_name(it).replace('_', " ")),
    ]
}

fn hybrid_row(&(site, target): &(&Site, &TargetSite)) -> Option<Vec<String>> {
    let hybrid = target.hybrid?;
    let mean = |seconds, regions: u64| or_dash(ratio(seconds, regions as f64), duration);
    Some(vec![
        shorten(&site.name, NAME_WIDTH - 12),
        count(hybrid.cpu_regions),
        mean(hybrid.cpu_seconds, hybrid.cpu_regions),
        count(hybrid.device_regions),
        mean(hybrid.device_seconds, hybrid.device_regions),
        or_dash(hybrid.ratio, |ratio| format!("{ratio:.2}")),
    ])
}

/// Lists the `most` sites that took the longest.
pub fn render(report: &Report, most: usize) -> String {
    let sites = report.sites.iter();
    let mut sites: Vec<_> = sites
        .filter_map(|it| Some((it, it.target.as_ref()?)))
        .collect();
    let weight = |target: &TargetSite| target.work.total_seconds();
    sites.sort_by(|a, b| weight(b.1).total_cmp(&weight(a.1)));
    sites.truncate(most);
    let tables: [(_, Vec<_>); 3] = [
        (
            "<Device|kernels|in kernels|copied to|copied from|idle",
            report.devices.iter().map(device_row).collect(),
        ),
        (
            "<Target|count|kernels|set-up|copies|waited|<fastest on",
            sites.iter().map(site_row).collect(),
        ),
        (
            "<Hybrid|on CPUs|each|on devices|each|a",
            sites.iter().filter_map(hybrid_row).collect(),
        ),
    ];
    let tables = tables.into_iter().filter(|(_, rows)| !rows.is_empty());
    let tables =
        tables.map(|(headings, rows)| table(&headings.split('|').collect::<Vec<_>>(), rows));
    tables.collect::<Vec<_>>().join("\n")
}
