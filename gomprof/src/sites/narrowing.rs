//! Narrows a site that spans several constructs to the one that has its samples.

use super::callers::is_same_function;
use super::{Sites, label};
use crate::report::{Location, SiteId};
use crate::stacks::Stack;
use std::collections::BTreeMap;

/// One construct among a site's must have this share, of this much time, to stand for all.
const DOMINANT_SHARE: f64 = 0.8;
const LEAST_NANOSECONDS: f64 = 20e6;

/// Nanoseconds by the line of a directive.
pub type ByConstruct = BTreeMap<Option<u32>, f64>;

/// A run's processes share a site, so the samples of all of them decide.
pub struct WideSite {
    whole: Location,
    earlier_processes: ByConstruct,
    so_far: ByConstruct,
}

impl WideSite {
    pub fn end_process(&mut self) {
        self.earlier_processes.clone_from(&self.so_far);
    }

    fn dominant_line(&self) -> Option<u32> {
        let least = (DOMINANT_SHARE * self.so_far.values().sum::<f64>()).max(LEAST_NANOSECONDS);
        *self.so_far.iter().find(|it| *it.1 >= least)?.0
    }
}

impl Sites {
    fn whole(&self, site: SiteId) -> &Location {
        (self.wide.get(&site)).map_or(&self.sites[site as usize].1, |it| &it.whole)
    }

    pub fn spans_constructs(&self, site: SiteId) -> bool {
        self.whole(site).first_line.is_some()
    }

    /// The directive that a stack is under, among those of a site that spans several.
    pub fn construct_within(&self, site: SiteId, stack: &Stack) -> Option<u32> {
        let at = self.whole(site);
        let (file, lines) = (at.file.as_ref()?, at.first_line?..=at.line?);
        let frames = stack.frames.iter();
        // A caller or callee further down the file would seem to lie in the last construct.
        let own = frames.filter(|it| is_same_function(self.function(it.0), at));
        let mut constructs = own.filter_map(|it| self.symbols.construct_around(file, it.1?));
        constructs.find(|line| lines.contains(line))
    }

    /// `times` are all that this process has at such a site.
    pub fn narrow(&mut self, site: SiteId, times: &ByConstruct) {
        let (kind, at) = &mut self.sites[site as usize];
        let wide = self.wide.entry(site).or_insert_with(|| WideSite {
            whole: at.clone(),
            earlier_processes: ByConstruct::new(),
            so_far: ByConstruct::new(),
        });
        wide.so_far.clone_from(&wide.earlier_processes);
        for (&line, time) in times {
            *wide.so_far.entry(line).or_default() += time;
        }
        at.clone_from(&wide.whole);
        if let Some(line) = wide.dominant_line() {
            (at.line, at.first_line) = (Some(line), None);
            at.construct = (at.file.as_ref()).and_then(|it| self.symbols.construct_at(it, line));
        }
        self.names[site as usize] = label(*kind, at);
    }
}
