//! A run's findings: those of its processes, and whether together they have too many threads.

use super::Part;
use super::overlap::Overlap;
use crate::analysis::findings::{MOST_FINDINGS, describe_serial_code, least_gain, point_at_call};
use crate::report::{Finding, FindingKind, FindingSite, Report, Site};
use crate::tree::ProcessTree;
use crate::units::{count, duration, plural};
use std::collections::BTreeMap;

pub fn of_run(
    whole: &Report,
    parts: &[Part],
    overlap: &Overlap,
    tree: &ProcessTree,
) -> Vec<Finding> {
    use FindingKind::*;
    let mut kinds = Vec::<Vec<(u32, Finding)>>::new();
    for (part, member) in parts.iter().zip(&tree.members) {
        // A process alone cannot tell whether its siblings ran while its threads waited.
        let is_crowded = part.report.threads > member.resources.usable_cpus;
        let is_sure = |it: &Finding| match it.kind {
            Oversubscribed if it.blames_other_processes && !is_crowded => false,
            Oversubscribed => {
                is_crowded || it.gain_seconds >= least_gain(part.report.run_seconds())
            }
            kind => it.gain_seconds > 0.0 || kind.is_always_listed(),
        };
        let findings = part.report.findings.iter();
        for finding in findings.map(|it| without_waiting(it, part)).filter(is_sure) {
            let (kind, own) = (finding.kind, (part.report.pid, finding));
            match kinds.iter_mut().find(|it| it[0].1.kind == kind) {
                Some(kind) => kind.push(own),
                None => kinds.push(vec![own]),
            }
        }
    }
    let names_process = parts.iter().filter(|it| it.has_run()).count() > 1;
    let mut findings = Vec::from_iter(kinds.iter().map(|it| add_up(it, names_process)));
    (findings.iter_mut()).for_each(|it| it.scale_gain(1.0 / whole.side_by_side()));
    let run = whole.unrecorded_run_seconds();
    findings.retain(|it| it.gain_seconds >= least_gain(run) || it.kind.is_always_listed());
    let serial = findings.iter_mut().find(|it| it.kind == SerialStretch);
    if let Some(finding) = serial.filter(|it| whole.site(it.site).is_serial()) {
        describe_serial_code(finding, whole);
    }
    let busy = findings.iter().find(|it| it.kind == BusyMachine);
    let by_programs = busy.map_or(0.0, |it| it.gain_seconds);
    if let Some(finding) = oversubscribed(whole, parts, overlap, tree, by_programs) {
        findings.retain(|it| !matches!(it.kind, Oversubscribed | SharedCore));
        findings.push(finding);
    }
    findings.sort_by(|a, b| b.gain_seconds.total_cmp(&a.gain_seconds));
    findings.truncate(MOST_FINDINGS);
    findings
}

fn without_waiting(finding: &Finding, part: &Part) -> Finding {
    let mut finding = finding.clone();
    if finding.kind != FindingKind::SerialStretch {
        return finding;
    }
    for it in &mut finding.sites {
        let site = part.serial.iter().find(|site| site.id == it.site);
        it.gain_seconds *= 1.0 - site.map_or(0.0, |site| site.waiting / site.work);
    }
    (finding.sites).sort_by(|a, b| b.gain_seconds.total_cmp(&a.gain_seconds));
    finding.gain_seconds = finding.sites.iter().map(|it| it.gain_seconds).sum();
    let first = finding.sites[0].site;
    let mut longest = part.report.longest_serial.iter();
    if let Some((_, example)) = longest.find(|it| it.0 == first && first != finding.site) {
        (finding.site, finding.from_seconds, finding.to_seconds) =
            (first, example.from, example.to);
    }
    finding
}

/// `all` are of one kind, each with its process. The result has the evidence of the worst.
fn add_up(all: &[(u32, Finding)], names_process: bool) -> Finding {
    let mut sites = BTreeMap::<_, FindingSite>::new();
    for it in all.iter().flat_map(|it| &it.1.sites) {
        let sum = sites.entry(it.site);
        sum.and_modify(|sum| sum.gain_seconds += it.gain_seconds)
            .or_insert_with(|| it.clone());
    }
    let merit = |it: &Finding| (sites[&it.site].gain_seconds, it.gain_seconds);
    let (pid, worst) = (all.iter())
        .reduce(|a, b| if merit(&b.1) > merit(&a.1) { b } else { a })
        .expect("a kind has a finding");
    let mut sites = Vec::from_iter(sites.into_values());
    let is_other = |it: &FindingSite| it.site != worst.site;
    sites.sort_by(|a, b| {
        (is_other(a).cmp(&is_other(b))).then(b.gain_seconds.total_cmp(&a.gain_seconds))
    });
    let message = &worst.message;
    Finding {
        gain_seconds: all.iter().map(|it| it.1.gain_seconds).sum(),
        message: match all.len() as u64 {
            _ if !names_process => message.clone(),
            1 => format!("Process {pid}: {message}"),
            all => format!("Process {pid}, the worst of {}: {message}", count(all)),
        },
        sites,
        ..worst.clone()
    }
}

/// Those that the processes can keep busy between them.
fn usable_cpus(tree: &ProcessTree) -> u32 {
    let mut hosts = BTreeMap::<_, (Vec<u8>, Option<u32>)>::new();
    for member in &tree.members {
        let (process, usable) = (&member.process, member.resources.usable_cpus);
        let (mask, quota) = hosts.entry(&process.host).or_default();
        mask.resize(mask.len().max(process.cpu_mask.len()), 0);
        (mask.iter_mut().zip(&process.cpu_mask)).for_each(|(all, own)| *all |= own);
        *quota = Some(usable)
            .filter(|&it| it > 0 && it < process.cpus)
            .max(*quota);
    }
    let usable = hosts.into_values().map(|(mask, quota)| {
        let cpus: u32 = mask.iter().map(|byte| byte.count_ones()).sum();
        cpus.min(quota.unwrap_or(cpus))
    });
    usable.fold(0, u32::saturating_add)
}

/// `by_programs` is the gain that other programs account for.
fn oversubscribed(
    whole: &Report,
    parts: &[Part],
    overlap: &Overlap,
    tree: &ProcessTree,
    by_programs: f64,
) -> Option<Finding> {
    let cpus = Some(usable_cpus(tree)).filter(|&it| it > 0)?;
    let waited = whole.kernel?.runnable_seconds;
    let least = least_gain(whole.unrecorded_run_seconds());
    let each_waited = waited / whole.side_by_side();
    (overlap.crowded_seconds(parts, cpus) >= least && each_waited >= least).then_some(())?;
    let off_cpu = whole.cpu.parallel.map_or(0.0, |it| it.off_cpu_seconds);
    let needed = (whole.work_seconds - off_cpu).max(0.0) / f64::from(cpus);
    let gain = (whole.parallel_seconds - whole.recording.delay_seconds - needed).min(each_waited);

    let (processes, threads) = (overlap.peak.processes.max(1), overlap.peak.threads);
    let mut teams = tree.members.iter().zip(&whole.processes);
    // A `num_threads` clause overrides the usual variable.
    let variable = match teams.any(|(it, row)| row.threads > it.resources.default_threads) {
        true => "OMP_THREAD_LIMIT",
        false => "OMP_NUM_THREADS",
    };
    let remedy = match (threads > processes, cpus / processes) {
        (false, _) => format!("Since {cpus} would keep every CPU busy, start fewer processes"),
        (true, 0) => format!("Set {variable}=1, and start fewer processes"),
        (true, each) => format!("Set {variable}={each}, or start fewer processes"),
    };
    let message = format!(
        "{} processes had {} at work at once, on {}. Threads waited {} for a CPU, which also \
         shows as work and as waits at barriers. {remedy}; the gain is at most this.",
        count(processes.into()),
        plural(threads.into(), "thread"),
        plural(cpus.into(), "CPU"),
        duration(waited),
    );
    let waited_at = |site: &Site| site.kernel.map_or(0.0, |it| it.runnable_seconds);
    let sites = whole.sites.iter().filter(|site| !site.is_serial());
    let worst = sites.max_by(|a, b| waited_at(a).total_cmp(&waited_at(b)))?;
    let (kind, gain) = (FindingKind::Oversubscribed, (gain - by_programs).max(0.0));
    let mut finding = Finding::at(worst, kind, gain, message, (0, 0));
    (finding.from_seconds, finding.to_seconds) = (overlap.peak.time, overlap.end_of_peak);
    point_at_call(&mut finding, whole);
    Some(finding)
}
