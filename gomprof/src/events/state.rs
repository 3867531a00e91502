//! How things stand at one moment of a pass.

use super::description::Description;
use super::devices::Devices;
use crate::report::SiteId;
use crate::sites::Sites;
use instr::time;
use rustc_hash::FxHashMap;

pub type State<'a> = time::State<Description, Context<'a>>;
pub type Frame = time::Frame<Description>;

/// What a pass knows besides its lanes and teams.
pub struct Context<'a> {
    pub sites: &'a mut Sites,
    pub holds: FxHashMap<u64, Hold>,
    pub devices: Devices,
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
