//! Stores in a run's new traces what they need to read the same anywhere.

use super::say;
use crate::analysis;
use crate::report::Report;
use crate::tree::ProcessTree;
use anyhow::Result;

/// Returns the run's report, since making that is what finds the names.
pub fn store_names(tree: &mut ProcessTree) -> Result<Report> {
    let mut traces = Vec::new();
    let report = analysis::combine(tree, |member, input| {
        let (report, path) = (analysis::report(input), member.path.clone());
        let stored = member.siblings.store(&path);
        let stored = stored.and_then(|()| input.sites.store_functions(&path));
        traces.push((path, input.sites.keys(), stored));
        report
    })?;
    for (path, keys, stored) in traces {
        if let Err(error) = stored.and_then(|()| keys.store(&report.sites, &path)) {
            say(format!("cannot add names to {}: {error}", path.display()));
        }
    }
    Ok(report)
}
