//! Adds up the functions of a run's processes.

use crate::analysis::functions::{FUNCTIONS_PER_SITE, by_time};
use crate::report::{Function, Report, SiteFunction, SiteId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Functions {
    all: Vec<Function>,
    /// By name, file and module.
    indices: FxHashMap<(String, Option<String>, Option<String>), usize>,
    by_site: FxHashMap<SiteId, SiteShares>,
}

/// Each process weighs as much as its work at the site, less what was blocked and so has no samples.
#[derive(Default)]
struct SiteShares {
    weight: f64,
    /// By function, and for Python by line.
    functions: BTreeMap<(usize, Option<u32>), Share>,
}

#[derive(Default)]
struct Share {
    weight: f64,
    /// That of the process in which it weighed most.
    line: Option<u32>,
    most_weight: f64,
}

impl Functions {
    pub fn take_from(&mut self, report: &mut Report) {
        let functions = std::mem::take(&mut report.functions).into_iter();
        let indices = Vec::from_iter(functions.map(|it| self.add(it)));
        for site in report.sites.iter().filter(|it| !it.functions.is_empty()) {
            let shares = self.by_site.entry(site.id).or_default();
            let off_cpu = site.kernel.map_or(0.0, |it| it.blocked_seconds);
            // Site 0 has samples, but no work.
            let weight = (site.work_seconds - off_cpu).max(0.0) + 1e-9;
            shares.weight += weight;
            for it in &site.functions {
                let (function, own) = (indices[it.function], it.share * weight);
                let line = self.all[function].python_file().and(it.line);
                let share = shares.functions.entry((function, line)).or_default();
                if own > share.most_weight {
                    (share.line, share.most_weight) = (it.line, own);
                }
                share.weight += own;
            }
        }
    }

    fn add(&mut self, it: Function) -> usize {
        let key = (it.name.clone(), it.file.clone(), it.module.clone());
        let index = *self.indices.entry(key).or_insert(self.all.len());
        let Some(sum) = self.all.get_mut(index) else {
            self.all.push(it);
            return index;
        };
        sum.self_seconds += it.self_seconds;
        sum.total_seconds += it.total_seconds;
        sum.idle_caused_seconds += it.idle_caused_seconds;
        sum.total_idle_caused_seconds += it.total_idle_caused_seconds;
        sum.called_from = sum.called_from.take().or(it.called_from);
        for time in it.lines {
            match sum.lines.binary_search_by_key(&time.line, |it| it.line) {
                Ok(at) => {
                    sum.lines[at].self_seconds += time.self_seconds;
                    sum.lines[at].total_seconds += time.total_seconds;
                }
                Err(at) => sum.lines.insert(at, time),
            }
        }
        let lines = sum.lines.iter();
        let hottest = lines.max_by(|a, b| a.total_seconds.total_cmp(&b.total_seconds));
        sum.line = hottest.map(|it| it.line);
        index
    }

    pub fn fill(self, report: &mut Report) {
        let mut list = Vec::from_iter(self.all.into_iter().enumerate());
        list.sort_by(|a, b| by_time(&a.1, &b.1));
        let indices: FxHashMap<_, _> = list.iter().map(|it| it.0).zip(0..).collect();
        report.functions = list.into_iter().map(|it| it.1).collect();
        for (site, shares) in self.by_site {
            let describe = |(key, it): (&(usize, _), &Share)| SiteFunction {
                function: indices[&key.0],
                line: it.line,
                share: it.weight / shares.weight,
            };
            let mut functions = Vec::from_iter(shares.functions.iter().map(describe));
            functions.sort_by(|a, b| b.share.total_cmp(&a.share));
            functions.truncate(FUNCTIONS_PER_SITE);
            report.sites[site as usize].functions = functions;
        }
    }
}
