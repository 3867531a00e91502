//! Ties a device's records to the thread and the line that caused them.

use std::mem;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use host_process::diagnostic;
use host_process::fork::Process;
use instr::event::{Kind, TargetConstruct};
use instr::{Lane, clock};

use super::instance::Device;
use super::modules;
use crate::thread::Thread;

/// Why a device does something.
#[derive(Clone, Copy)]
pub struct Cause {
    pub site: usize,
    /// 0 when not recording.
    pub id: u64,
    /// For OMPT: the construct, and whether another thread has met it. `None` if it is not to hear.
    pub construct: Option<(TargetConstruct, bool)>,
}

impl Cause {
    pub fn unrecorded(site: usize) -> Self {
        Self {
            site,
            id: 0,
            construct: None,
        }
    }

    pub fn is_recorded(self) -> bool {
        self.id != 0
    }

    fn new(lane: Option<&Lane>, site: usize, construct: (TargetConstruct, bool)) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = lane.map_or(0, |_| NEXT_ID.fetch_add(1, Relaxed));
        Self {
            site,
            id,
            construct: Some(construct),
        }
    }

    fn fields(self, device: &Device, construct: TargetConstruct) -> [u64; 4] {
        let device = device.number as u64;
        [self.site as u64, self.id, device, construct as u64]
    }

    /// For work that the calling thread leaves to another.
    pub fn handed_over(device: &Device, construct: TargetConstruct, site: usize) -> Self {
        let lane = Thread::current().lane();
        let cause = Self::new(lane, site, (construct, true));
        lane.map(|lane| lane.instant(Kind::Target, cause.fields(device, construct)));
        cause
    }

    /// For `work` that the calling thread waits for.
    pub fn awaited<T>(
        device: &Device,
        construct: TargetConstruct,
        site: usize,
        work: impl FnOnce(Self) -> T,
    ) -> T {
        let lane = Thread::current().lane();
        let cause = Self::new(lane, site, (construct, false));
        lane.map(|lane| lane.begin(Kind::Target, cause.fields(device, construct)));
        let result = work(cause);
        lane.map(|lane| lane.end(Kind::Target, []));
        result
    }
}

/// Ends the program. The caller holds no lock or claim, since exit handlers may use the device.
pub fn stop(device: &Device, site: usize, error: &str) -> ! {
    if device.is_closed() {
        // Another thread is ending the program, with a status of its own.
        diagnostic::wait_for_exit();
    }
    let (number, name) = (device.number, device.driver.name());
    let site = modules::describe(site);
    diagnostic::fatal(format_args!(
        "the target construct at {site} failed on device {number} ({name}): {error}"
    ))
}

/// Makes sure that a queue has a lane of this process's.
pub fn open_lane(device: &Device, slot: &mut Option<(Process, Lane)>) {
    mem::forget(slot.take_if(|(owner, _)| !owner.is_current()));
    slot.take_if(|(_, lane)| lane.has_ended());
    if slot.is_some() {
        return;
    }
    let Some(lane) = Lane::open() else { return };
    let name = instr::recorder::name_id(device.driver.name().as_bytes());
    lane.instant(Kind::DeviceQueue, [device.number as u64, name.into()]);
    if let Some(calibration) = super::calibration(device) {
        lane.instant(Kind::Calibration, calibration.fields());
    }
    *slot = Some((Process::current(), lane));
}

pub fn ticks(duration: Duration) -> u64 {
    (duration.as_nanos() * u128::from(clock::ticks_per_microsecond()) / 1000) as u64
}
