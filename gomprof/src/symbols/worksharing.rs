//! Matches the loops and barriers in a binary with the directives in its source.

use super::calls::Call;
use super::directive::Directives;
use super::dwarf::{Debug, Line};
use super::{Place, Symbols};
use crate::report::{Construct, Location, SiteKind};
use instr::event::BarrierKind;
use std::ops::Range;
use std::rc::Rc;

fn barrier_calls(debug: &Debug, body: &Range<u64>) -> Vec<&'static Call> {
    let calls = debug.calls(body).iter();
    calls
        .filter(|it| it.callee.is_entry_point(SiteKind::Barrier))
        .collect()
}

impl Symbols {
    /// The directive behind a call that starts a loop or is a barrier, if the source shows it.
    pub(super) fn worksharing_line(
        &mut self,
        call: Place,
        kind: SiteKind,
        barrier: Option<BarrierKind>,
    ) -> Option<Line> {
        let binary = self.binary(call.module)?;
        let read = |line: &Line| self.directives(&line.file);
        let body = &binary.symbol_at(call.address)?.range;
        // Unoptimized code lists no calls. There a loop's start has no line, and its body follows.
        let within = match kind == SiteKind::Loop && !binary.debug.lists_calls(call.address) {
            true => binary.debug.next_line_start(call.address..body.end)?,
            false => call.address,
        };
        let lines = binary.debug.lines(within);
        let by_order = || {
            let innermost = lines.first()?;
            // An implicit barrier may have the line of an explicit one before it.
            if barrier != Some(BarrierKind::Workshare)
                && read(innermost).is_some_and(|it| it.is_barrier(innermost.number))
            {
                return Some(innermost.clone());
            }
            let barriers = barrier_calls(&binary.debug, body);
            let nth = barriers
                .iter()
                .position(|it| it.return_address == call.address + 1)?;
            let first = binary.debug.first_line(body.start)?;
            let last = binary.debug.last_line(body, &first.file)?;
            let number = read(&first)?.of_barrier(first.number..=last, nth, barriers.len())?;
            Some(Line { number, ..first })
        };
        let by_nearness = |line: &Line| {
            let number = read(line)?.around(line.number)?;
            Some(Line {
                number,
                ..line.clone()
            })
        };
        by_order().or_else(|| lines.iter().find_map(by_nearness))
    }

    pub(super) fn directives(&self, file: &str) -> Option<Rc<Directives>> {
        let mut sources = self.sources.borrow_mut();
        let read = || Directives::read(file).map(Rc::new);
        sources.entry(file.into()).or_insert_with(read).clone()
    }

    /// Adds what the source says of the code that leads up to the barrier of a directive.
    pub(super) fn describe_barrier(&self, at: &mut Location) {
        let directives = at.file.as_ref().and_then(|file| self.directives(file));
        if let Some((directives, line)) = directives.zip(at.line) {
            (at.construct, at.first_line) = match directives.is_barrier_after_single(line) {
                true => (Some(Construct::Single), None),
                false => (
                    (directives.construct_at(line)).or_else(|| directives.single_before(line)),
                    directives.first_without_barrier(line),
                ),
            };
        }
    }

    /// That of the region whose outlined function starts at `entry`.
    pub(super) fn last_construct(&mut self, entry: Place) -> Option<Construct> {
        let binary = self.binary(entry.module)?;
        let first = binary.debug.first_line(entry.address)?;
        let directives = self.directives(&first.file)?;
        directives.construct_at(first.number).or_else(|| {
            let body = &binary.symbol_at(entry.address)?.range;
            let last = binary.debug.last_line(body, &first.file)?;
            let barriers = barrier_calls(&binary.debug, body).len();
            directives.last_in_region(first.number..=last, barriers)
        })
    }
}
