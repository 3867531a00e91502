//! The few things that are most worth changing.
//!
//! Each rule claims some of the threads' lost time, and its gain is that time over P. Rules that
//! know more about a loss claim it first, so that no loss is reported twice. The losses of each kind
//! are then added up, and make a finding if the sum is worth one.
//!
//! To add a finding, give it a kind in `report/findings.rs`, write its rule in the file here for
//! its subject, and call that from [`find`]. Test it on a built trace in `tests/built/findings.rs`,
//! and list it in `docs/profiler.md`. Give it a program in `c-tests/programs/gallery`, whose trace
//! `tests/built/gallery/record` stores, and list that in the `gallery.rs` of both crates' tests.
//! Those that compare a job's ranks are in `job/findings.rs`, and a run's processes' in
//! `processes/findings.rs`.

mod devices;
mod inflation;
mod locks;
mod loops;
mod off_cpu;
mod page_faults;
mod places;
mod rules;
mod scheduling;
mod serial;
mod sum;
mod tasks;

pub use places::point_at_call;
pub use sum::least_gain;

use super::pass::Pass;
use crate::report::{Finding, Report};
use instr::Trace;
use rules::Rules;

pub const MOST_FINDINGS: usize = 5;

/// Writes anew a finding about serial code, for a report that adds up several processes.
pub fn describe_serial_code(finding: &mut Finding, report: &Report) {
    finding.message = serial::describe(report.site(finding.site), report);
    finding
        .message
        .extend(places::hot_function(finding, report));
    sum::name_sites(finding, report);
    places::point_at_call(finding, report);
    finding.message.extend(places::setting(finding, report));
}

pub fn find(report: &Report, pass: &Pass, trace: &Trace) -> Vec<Finding> {
    let mut rules = Rules::new(report, pass);
    rules.off_the_cpu(trace);
    rules.page_faults(trace);
    rules.contended_locks();
    rules.tasks_too_fine();
    rules.slow_producers();
    rules.taskwaits();
    let are_too_fine = rules.loops_too_fine();
    for (site, is_too_fine) in report.sites.iter().zip(are_too_fine) {
        if !is_too_fine {
            rules.imbalance(site);
        }
        rules.team_of_one(site);
        rules.too_few_threads_at_work(site);
    }
    rules.work_inflation();
    rules.discount_scheduling();
    for loss in &mut rules.findings {
        loss.message.extend(places::hot_function(loss, report));
    }
    let mut findings = sum::by_kind(rules.findings, report, report.unrecorded_run_seconds());
    for finding in &mut findings {
        places::point_at_call(finding, report);
        finding.message.extend(places::setting(finding, report));
    }
    findings.extend(devices::find(&pass.devices, report));
    findings.sort_by(|a, b| b.gain_seconds.total_cmp(&a.gain_seconds));
    findings.truncate(MOST_FINDINGS);
    findings
}
