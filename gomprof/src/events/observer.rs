//! What a pass tells those who make something of it.

use super::event::Event;
use super::state::{Frame, State};
use instr::Record;
use instr::time::{Activity, Interval};

/// Hears what a pass finds, in time order.
#[allow(unused_variables)]
pub trait Observer {
    /// The lane spent `nanoseconds`, up to its `accounted` time, directly in its top frame. A
    /// worker that waits for its region to start or end has no frame for that.
    #[inline]
    fn spend(&mut self, state: &State, lane: usize, activity: Activity, nanoseconds: u64) {}

    /// An interval of the run ends now. `state` does not yet reflect the record that ends it.
    fn elapse(&mut self, state: &State, interval: Interval) {}

    /// The first parallel start mark has come, so nothing before it is measured after all.
    fn restart(&mut self, state: &State) {}

    /// The record's frame has become its lane's top one.
    #[inline]
    fn begin(&mut self, state: &mut State, record: &Record) {}

    /// `frame` has left its lane's stack.
    #[inline]
    fn end(&mut self, state: &mut State, record: &Record, frame: &Frame) {}

    /// `state` already reflects the record.
    #[inline]
    fn instant(&mut self, state: &mut State, record: &Record) {}

    #[inline]
    fn event(&mut self, state: &State, event: &Event) {}

    /// The trace breaks off with events open. All time has been spent, and only their ends follow.
    fn break_off(&mut self) {}

    /// Whether the pass may stop early. It is asked now and then.
    fn is_done(&self) -> bool {
        false
    }

    /// The trace has ended, at `state.now`.
    fn finish(&mut self, state: &mut State) {}
}

impl Observer for () {}

/// Two observers share a pass.
impl<A: Observer, B: Observer> Observer for (&mut A, &mut B) {
    #[inline(always)]
    fn spend(&mut self, state: &State, lane: usize, activity: Activity, nanoseconds: u64) {
        self.0.spend(state, lane, activity, nanoseconds);
        self.1.spend(state, lane, activity, nanoseconds);
    }

    fn elapse(&mut self, state: &State, interval: Interval) {
        self.0.elapse(state, interval);
        self.1.elapse(state, interval);
    }

    fn restart(&mut self, state: &State) {
        self.0.restart(state);
        self.1.restart(state);
    }

    #[inline(always)]
    fn begin(&mut self, state: &mut State, record: &Record) {
        self.0.begin(state, record);
        self.1.begin(state, record);
    }

    #[inline(always)]
    fn end(&mut self, state: &mut State, record: &Record, frame: &Frame) {
        self.0.end(state, record, frame);
        self.1.end(state, record, frame);
    }

    #[inline(always)]
    fn instant(&mut self, state: &mut State, record: &Record) {
        self.0.instant(state, record);
        self.1.instant(state, record);
    }

    #[inline(always)]
    fn event(&mut self, state: &State, event: &Event) {
        self.0.event(state, event);
        self.1.event(state, event);
    }

    fn break_off(&mut self) {
        self.0.break_off();
        self.1.break_off();
    }

    fn is_done(&self) -> bool {
        self.0.is_done() && self.1.is_done()
    }

    fn finish(&mut self, state: &mut State) {
        self.0.finish(state);
        self.1.finish(state);
    }
}
