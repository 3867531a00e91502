//! Points a finding at what its user can change: a call, a function, or for a library a setting.

use crate::report::{Finding, FindingKind, FindingSite, Location, Report, Site, ratio};
use crate::sites::{file_name, short_function_name};
use crate::symbols::is_users_python;
use crate::units::percent;

/// A function with less of a site's samples does not stand for it.
const LEAST_FUNCTION_SHARE: f64 = 0.3;
/// A call with less than this share of the largest loss does not count as having the fault.
const LEAST_CALL_SHARE: f64 = 0.5;

/// Gives a finding the line of the call that its loss came through.
pub fn point_at_call(finding: &mut Finding, report: &Report) {
    let construct = |part: &FindingSite| {
        let site = report.site(part.site);
        let caller = None;
        (
            site.kind,
            Location {
                caller,
                ..site.location.clone()
            },
        )
    };
    let (first, others) = finding.sites.split_first().expect("a finding has a site");
    // A fault that shows through several calls is the construct's own.
    let mut large = others
        .iter()
        .filter(|it| it.gain_seconds >= LEAST_CALL_SHARE * first.gain_seconds);
    let is_own = large.any(|it| construct(it) == construct(first));
    for part in &mut finding.sites {
        let at = &report.site(part.site).location;
        let mut callers = std::iter::successors(at.caller.as_ref(), |it| it.caller.as_ref());
        let call = callers.find(|it| it.line.is_some());
        if let Some(call) = call.filter(|_| !is_own || at.line.is_none()) {
            (part.file, part.line) = (call.file.clone(), call.line);
        }
        if let Some((file, line)) = users_serial_line(report.site(part.site), report) {
            (part.file, part.line) = (Some(file.into()), Some(line));
        }
    }
    (finding.file, finding.line) = (finding.sites[0].file.clone(), finding.sites[0].line);
}

/// The user's line of Python that has the time of serial code.
fn users_serial_line<'a>(site: &'a Site, report: &'a Report) -> Option<(&'a str, u32)> {
    let blocked = site
        .blocked_seconds()
        .map_or(0.0, |it| it / site.work_seconds);
    if let Some(at) = site.blocked_at.as_ref().filter(|_| blocked > 0.5) {
        return Some((&at.file, at.line));
    }
    let part = site.functions.first().filter(|_| site.is_serial())?;
    let function = &report.functions[part.function];
    let file = function.python_file()?;
    (part.share * (1.0 - blocked) >= LEAST_FUNCTION_SHARE && is_users_python(file, &function.name))
        .then_some((file, part.line?))
}

/// A sentence on the function that has the time at a loss's site.
pub fn hot_function(loss: &Finding, report: &Report) -> Option<String> {
    use FindingKind::*;
    let site = report.site(loss.site);
    let part = site
        .functions
        .first()
        .filter(|it| it.share >= LEAST_FUNCTION_SHARE)?;
    let function = &report.functions[part.function];
    let is_about_work = matches!(
        loss.kind,
        LoopImbalance | SerialStretch | TasksTooCoarse | WorkInflation | PageFaults
    );
    if !is_about_work
        || !site.is_serial() && site.location.compiled().function.as_ref() == Some(&function.name)
    {
        return None;
    }
    let line = function.file.as_deref().zip(part.line);
    let line = line.map_or(String::new(), |(file, line)| {
        format!(" {}:{line}", file_name(file))
    });
    let name = short_function_name(&function.name);
    Some(match site.blocked_seconds() {
        Some(blocked) => format!(
            " Of all the time there, at most {} is on the CPU in {name}{line}.",
            percent(part.share * (1.0 - blocked / site.work_seconds))
        ),
        None => format!(
            " Of the CPU time there, {} is in {name}{line}.",
            percent(part.share)
        ),
    })
}

/// The library that a site's code is in, if its user has no lines of that.
fn library<'a>(site: &'a Site, report: &'a Report) -> Option<&'a str> {
    let at = &site.location;
    if at.is_python() && site.is_serial() {
        // It may be any code between the script's last region and this one.
        let part = site
            .functions
            .first()
            .filter(|_| site.blocked_seconds().is_none())?;
        let function = &report.functions[part.function];
        let is_users =
            (function.python_file()).is_some_and(|it| is_users_python(it, &function.name));
        return (!is_users && at.wrapper.is_some()).then_some("the library which that line calls");
    }
    let library = at.compiled().module.as_deref().map(file_name);
    library.filter(|name| (at.line.is_none() || at.is_python()) && name.contains(".so"))
}

/// A sentence on what a setting can do, if the remedy is to change a library that has no lines.
pub fn setting(finding: &Finding, report: &Report) -> Option<String> {
    use FindingKind::*;
    let library = library(report.site(finding.site), report)?;
    let busy = ratio(
        report.work_seconds / report.side_by_side() + report.serial_seconds,
        report.run_seconds(),
    )?;
    let threads = report.threads_per_process();
    let half = threads / 2;
    let advice = match finding.kind {
        TasksTooFine | LoopsTooFine | ContendedLock | WorkInflation if half > 0 => {
            format!("try fewer threads: OMP_THREAD_LIMIT={half}, or `gomprof scale`")
        }
        LoopImbalance | SerialStretch | TasksTooCoarse | SlowProducer | TaskwaitPending => {
            match busy.ceil() as u32 {
                enough if enough < threads => format!(
                    "no setting gains this, but OMP_THREAD_LIMIT={} would waste less",
                    enough.max(1)
                ),
                _ => "no setting gains this".into(),
            }
        }
        _ => return None,
    };
    Some(format!(
        " That code is in {library}. If you cannot change it, {advice}."
    ))
}
