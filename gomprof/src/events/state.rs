//! How things stand at one moment of a pass.

use super::description::Description;
use super::devices::Devices;
use crate::report::SiteId;
use crate::sites::Sites;
use crate::stacks::Sample;
use instr::Record;
use instr::time::{self, Activity, NO_TEAM};
use rustc_hash::FxHashMap;

pub type State<'a> = time::State<Description, Context<'a>>;
pub type Frame = time::Frame<Description>;

/// What a pass knows besides its lanes and teams.
pub struct Context<'a> {
    pub sites: &'a mut Sites,
    pub holds: FxHashMap<u64, Hold>,
    pub devices: Devices,
    /// Serial code gets its site when it ends. The analysis leaves the latest here for a companion.
    pub ended_serial: Option<(usize, SiteId, std::ops::Range<u64>)>,
}

/// A lock that is held.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    pub lane: usize,
    pub site: SiteId,
    pub start: u64,
    /// More than 1 for a nest lock that was set again.
    pub(super) count: u32,
}

/// What a [`Kind::Sample`](instr::event::Kind::Sample) says, with what its lane was doing.
pub fn sample_of(state: &State, record: &Record) -> Sample {
    let top = &state.lanes[record.lane].top;
    Sample {
        node: record.fields[0] as u32,
        address: record.fields[1],
        time: state.context.sites.time(),
        // A worker is in no task between regions.
        is_work: top.activity == Activity::Work && (top.task != 0 || top.team != NO_TEAM),
    }
}
