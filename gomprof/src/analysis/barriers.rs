//! What the compiler's calls have told of a barrier: its kind, and the static loop before it.

use crate::report::{Construct, Site};
use instr::Record;
use instr::event::BarrierKind;

#[derive(Clone, Copy, Default)]
pub struct Told {
    kind: Option<BarrierKind>,
    ends_static_loop: bool,
    most_iterations: u64,
    /// GCC may move a loop's call, so a count that does not come every time may be another loop's.
    has_lacked_count: bool,
}

impl Told {
    #[inline]
    pub fn note(&mut self, barrier: &Record) {
        let [_, closes_region, kind, static_loop, ..] = barrier.fields;
        self.kind = BarrierKind::from_code(kind);
        // For that reason too, a call before an explicit barrier shows no loop there.
        let ends_construct = closes_region != 0 || self.kind == Some(BarrierKind::Workshare);
        self.ends_static_loop |= ends_construct && static_loop > 0;
        self.has_lacked_count |= static_loop <= 1;
        self.most_iterations = self.most_iterations.max(static_loop.saturating_sub(1));
    }

    pub fn kind_name(self) -> Option<&'static str> {
        self.kind.map(|kind| match kind {
            BarrierKind::Explicit => "explicit",
            BarrierKind::Workshare => "implicit",
        })
    }

    /// The source knows better, since `scope` and `masked` may make no call.
    pub fn ends_loop(self, site: &Site) -> bool {
        (site.location.construct).map_or(self.ends_static_loop, |it| it == Construct::Loop)
    }

    /// The most that the static loop before the barrier has had.
    pub fn iterations(self, site: &Site) -> Option<u64> {
        let is_known = self.ends_static_loop && !self.has_lacked_count && self.ends_loop(site);
        is_known.then_some(self.most_iterations)
    }
}
