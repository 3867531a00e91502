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

/// Each process weighs as much as its work at the site.
#[derive(Default)]
struct SiteShares {
    weight: f64,
    /// By function: its line where it weighed most, that weight, and its whole weight.
    functions: BTreeMap<usize, (Option<u32>, f64, f64)>,
}

impl Functions {
    pub fn take_from(&mut self, report: &mut Report) {
        let functions = std::mem::take(&mut report.functions).into_iter();
        let indices = Vec::from_iter(functions.map(|it| self.add(it)));
        for site in report.sites.iter().filter(|it| !it.functions.is_empty()) {
            // Site 0 has samples, but no work.
            let (shares, weight) = (
                self.by_site.entry(site.id).or_default(),
                site.work_seconds + 1e-9,
            );
            shares.weight += weight;
            for it in &site.functions {
                let (line, most, all) = shares.functions.entry(indices[it.function]).or_default();
                let own = it.share * weight;
                if own > *most {
                    (*line, *most) = (it.line, own);
                }
                *all += own;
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
            let describe = |(function, &(line, _, weight))| SiteFunction {
                function: indices[function],
                line,
                share: weight / shares.weight,
            };
            let mut functions = Vec::from_iter(shares.functions.iter().map(describe));
            functions.sort_by(|a, b| b.share.total_cmp(&a.share));
            functions.truncate(FUNCTIONS_PER_SITE);
            report.sites[site as usize].functions = functions;
        }
    }
}
