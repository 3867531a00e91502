//! Cuts serial code where one of Python's spans begins or ends.

use super::Pass;
use crate::events::{NO_TEAM, State};
use crate::report::{SiteId, SiteKind};
use instr::Record;
use instr::stacks::Scripted;

pub struct OpenSpan {
    lane: usize,
    name: u64,
    site: SiteId,
}

impl Pass {
    /// `record` begins a user region. It is a span if its caller is a line of Python.
    pub(super) fn begin_span(&mut self, state: &mut State, record: &Record, site: SiteId) {
        let (lane, [name, _, _, caller, ..]) = (record.lane, record.fields);
        if Scripted::at(caller).is_some() {
            let outer = self.open_spans.iter().rfind(|it| it.lane == lane);
            let outer = outer.map(|it| (it.site, SiteKind::SerialWithin));
            self.cut_serial(state, lane, outer.unwrap_or((site, SiteKind::SerialBefore)));
            self.open_spans.push(OpenSpan { lane, name, site });
        }
    }

    pub(super) fn end_span(&mut self, state: &mut State, record: &Record) {
        let is_ended = |it: &OpenSpan| (it.lane, it.name) == (record.lane, record.fields[0]);
        if let Some(at) = self.open_spans.iter().rposition(is_ended) {
            let span = self.open_spans.remove(at);
            self.cut_serial(state, span.lane, (span.site, SiteKind::SerialWithin));
        }
    }

    fn cut_serial(&mut self, state: &mut State, lane: usize, at: (SiteId, SiteKind)) {
        if lane == state.serial_lane && state.lanes[lane].top.team == NO_TEAM {
            let site = self.breakdown.cut_serial(state, &mut self.tallies, at);
            self.settle(lane, 0, site);
        }
    }
}
