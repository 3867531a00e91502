//! What a caller may ask of an analysis, beyond the usual report.

use crate::report::SiteId;

/// A change to the program that the span and the predictions suppose.
#[derive(Clone, Debug)]
pub struct Change {
    pub sites: Vec<SiteId>,
    pub speedup: f64,
    /// How many tasks share each stretch of the sites' work.
    pub split: u64,
}

impl Default for Change {
    fn default() -> Self {
        Self {
            sites: Vec::new(),
            speedup: 1.0,
            split: 1,
        }
    }
}

impl Change {
    #[inline]
    pub(super) fn applies(&self, site: SiteId) -> bool {
        !self.sites.is_empty() && self.sites.contains(&site)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Thread counts to predict for, besides the powers of two.
    pub thread_counts: Vec<u32>,
    pub change: Change,
    pub keeps_path: bool,
}

impl Options {
    pub(super) fn all_thread_counts(&self) -> Vec<u32> {
        let mut counts: Vec<_> = (0..=8).map(|power| 1 << power).collect();
        counts.extend(&self.thread_counts);
        counts.sort_unstable();
        counts.dedup();
        counts
    }
}
