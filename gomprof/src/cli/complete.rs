//! Stores in a run's new traces what they need to read the same anywhere.

use super::say;
use crate::analysis;
use crate::report::Report;
use crate::tree::ProcessTree;
use anyhow::Result;

/// Returns the run's report, since making that is what finds the names.
pub fn store_names(tree: &mut ProcessTree) -> Result<Report> {
    Ok(analysis::combine(tree, |member, input| {
        let report = analysis::report(input);
        let stored = member.siblings.store(&member.path);
        if let Err(error) = stored.and_then(|()| input.sites.store(&member.path)) {
            say(format!(
                "cannot add names to {}: {error}",
                member.path.display()
            ));
        }
        report
    })?)
}
