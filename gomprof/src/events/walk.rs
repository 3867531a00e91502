//! Runs a pass over a trace.

use super::builder::Builder;
use super::changes::Changes;
use super::event::Event;
use super::observer::Observer;
use super::state::{Context, State};
use crate::input::Input;
use crate::relay;
use crate::sites::Sites;
use instr::event::Phase;
use instr::{Record, Records};

const RECORDS_PER_PROGRESS_STEP: usize = 1 << 16;

/// Runs one pass over the trace, with a progress bar if that takes long. Another thread decodes.
pub fn walk(input: &mut Input, observer: &mut impl Observer) {
    let mut changes = Changes::of(input);
    let mut records = input.trace.records();
    let progress = match input.shows_progress {
        true => crate::input::progress_bar(records.bytes_total()),
        false => indicatif::ProgressBar::hidden(),
    };
    let context = Context {
        sites: &mut input.sites,
        holds: Default::default(),
        devices: Default::default(),
        ended_serial: None,
    };
    let (mut state, mut builder) = (State::new(0, context), Builder::new(observer));
    state.ensure_lanes(input.trace.lanes().len());
    let (end, mut is_whole) = (input.trace.duration_nanoseconds(), true);
    let (mut sender, receiver) = relay::channel();
    std::thread::scope(|scope| {
        let progress = &progress;
        scope.spawn(move || {
            while sender.is_heard() && read_some(&mut records, &mut sender) {
                progress.set_position(records.bytes_read());
            }
        });
        receiver.drain(|records| {
            for record in records {
                changes.apply(record.nanoseconds, &mut state, &mut builder);
                let is_made_up = record.synthesized && record.phase == Phase::End;
                if is_made_up && record.nanoseconds == end && std::mem::take(&mut is_whole) {
                    break_off(&mut state, &mut builder, end);
                }
                state.step(record, &mut builder);
            }
            !builder.observer.is_done()
        });
    });
    changes.apply(end, &mut state, &mut builder);
    state.settle(end, &mut builder);
    builder.observer.finish(&mut state);
    progress.finish_and_clear();
}

/// Says whether there are more.
fn read_some(records: &mut Records, sender: &mut relay::Sender<Record>) -> bool {
    let mut step = || records.next().map(|record| sender.push(record));
    (0..RECORDS_PER_PROGRESS_STEP).all(|_| step().is_some())
}

/// The trace ends at `end` with events open.
#[cold]
fn break_off<'a>(state: &mut State<'a>, builder: &mut Builder<'a, impl Observer>, end: u64) {
    state.now = end;
    for index in 0..state.lanes.len() {
        if !state.lanes[index].outer.is_empty() {
            state.catch_up(index, builder);
        }
    }
    builder.observer.break_off();
}

/// Calls `visit` with each event as it ends, so that inner events come before outer ones.
pub fn try_for_each_event<E>(
    input: &mut Input,
    visit: impl FnMut(&Sites, &Event) -> Result<(), E>,
) -> Result<(), E> {
    struct Visitor<F, E>(F, Result<(), E>);
    impl<E, F: FnMut(&Sites, &Event) -> Result<(), E>> Observer for Visitor<F, E> {
        fn event(&mut self, state: &State, event: &Event) {
            if self.1.is_ok() {
                self.1 = (self.0)(state.context.sites, event);
            }
        }

        fn is_done(&self) -> bool {
            self.1.is_err()
        }
    }
    let mut visitor = Visitor(visit, Ok(()));
    walk(input, &mut visitor);
    visitor.1
}
