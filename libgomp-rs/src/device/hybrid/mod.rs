//! Shares `target nowait` regions between CPU threads and devices.
//!
//! A region's result must be the one that it would have on the default device. Anywhere else, it
//! therefore runs only if that device has none of its data, and it claims what it maps back
//! there, so that other constructs find either the old data or the new.

mod scheduler;

use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use host_process::fork::PerProcess;
use host_process::lock;
use instr::Lane;
use instr::event::Kind as RecordKind;

use super::all;
use super::claims::Claim;
use super::deferred::Completion;
use super::driver::Waiting;
use super::emulated::Emulated;
use super::host::Role;
use super::instance::Device;
use super::item::{Item, Kind};
use super::operation::Operation;
use super::record::{self, Cause};
use super::region::Region;
use crate::thread::Thread;
use scheduler::{Class, Scheduler, Ticket, Turn};

pub struct Job {
    pub region: Region,
    /// The default device.
    pub home: &'static Device,
    pub cause: Cause,
    pub completion: Completion,
}

struct Shared {
    scheduler: Mutex<Scheduler<Job>>,
    start: Instant,
    /// Gives a region on a CPU its private copies.
    cpu: Emulated,
}

fn shared() -> &'static Shared {
    static SHARED: PerProcess<OnceLock<Shared>> = PerProcess::new();
    SHARED.get().get_or_init(|| {
        let calibration = all().first().and_then(super::calibration);
        let nanoseconds = calibration.map_or(0, |it| it.one_core_nanoseconds);
        Shared {
            scheduler: Mutex::new(Scheduler::new(all().len(), nanoseconds as f64 / 1e9)),
            start: Instant::now(),
            cpu: Emulated::new(Role::Hybrid),
        }
    })
}

/// Gives `work` the scheduler and the time.
fn with_scheduler<T>(work: impl FnOnce(&mut Scheduler<Job>, f64) -> T) -> T {
    let mut scheduler = lock(&shared().scheduler);
    work(&mut scheduler, shared().start.elapsed().as_secs_f64())
}

/// Offers a ready region, and gives what its task must do.
pub fn post(job: Job) -> impl FnOnce() {
    let ticket = if job.reserve_home().is_some() {
        let (class, cpus) = (job.class(), Thread::current().context().team_size());
        let ticket = with_scheduler(|scheduler, _| scheduler.post(class, job, cpus as usize));
        alert_devices();
        Some(ticket)
    } else {
        job.send_home();
        None
    };
    move || ticket.into_iter().for_each(cpu_turn)
}

fn alert_devices() {
    all().iter().for_each(alert);
}

/// Each turn queues anew, so that the device's other work gets its turns too.
fn alert(device: &'static Device) {
    device.run_on_helper(Box::new(move || {
        if device_turn(device) {
            alert(device);
        }
    }));
}

fn cpu_turn(ticket: Ticket) {
    let turn = with_scheduler(|scheduler, now| scheduler.cpu_turn(ticket, now));
    let job = match turn {
        Turn::Take(job) => job,
        Turn::Leave => return alert_devices(),
        Turn::Gone => return,
    };
    let seconds = job.reserve_home().map(|claim| job.run_on_cpu(claim));
    with_scheduler(|scheduler, _| scheduler.cpu_finished(ticket, job.class(), seconds));
    match seconds {
        Some(seconds) => {
            job.record(Thread::current().lane(), false, seconds);
            job.completion.finish();
        }
        None => job.send_home(),
    }
}

/// Whether there was a region to take.
fn device_turn(device: &'static Device) -> bool {
    let index = device.number as usize;
    // Linking is slow, and must count in no region's time.
    let is_loaded = device.load_images().is_ok();
    let turn = with_scheduler(|scheduler, now| scheduler.device_turn(index, now));
    let Some(job) = turn else { return false };
    let ran = if device.number == job.home.number {
        job.run_on(device, None);
        true
    } else {
        // Two devices that borrowed each other's regions would wait for each other's claims.
        let can_run = is_loaded && device.driver.can_run(job.region.body);
        let is_free = can_run && !device.is_named() && job.ignores(device);
        let claim = is_free.then(|| job.reserve_home()).flatten();
        claim.map(|claim| job.run_on(device, Some(claim))).is_some()
    };
    let seconds =
        with_scheduler(|scheduler, now| scheduler.device_finished(index, job.class(), now, ran));
    if !ran {
        job.send_home();
        return true;
    }
    if job.cause.is_recorded() {
        let cause = Cause {
            construct: None,
            ..job.cause
        };
        let _ = Operation::perform(device, cause, |operation| {
            job.record(operation.lane(), true, seconds);
            Ok(())
        });
    }
    job.completion.finish();
    true
}

fn is_mapped_back(item: &&Item) -> bool {
    matches!(item.kind, Kind::Storage(motion) if motion.from)
}

impl Job {
    fn bytes(&self) -> usize {
        let sizes = self.region.items.iter().map(|item| item.range().len());
        sizes.fold(0, usize::saturating_add)
    }

    fn class(&self) -> Class {
        Class::new(self.region.site(), self.bytes())
    }

    fn ignores(&self, device: &Device) -> bool {
        !device.has_state_for(self.region.body)
            && (device.table.lock().table).is_irrelevant_to(&self.region.items)
    }

    /// `None` if the region must run on the default device.
    fn reserve_home(&self) -> Option<Claim<'static>> {
        let items = &self.region.items;
        let must_be_present = |it: &Item| matches!(it.kind, Kind::Storage(it) if it.present);
        if self.home.has_state_for(self.region.body) || items.iter().any(must_be_present) {
            return None;
        }
        let state = self.home.table.lock();
        let written = items.iter().filter(is_mapped_back).map(Item::range);
        // An input that is on its way back has a claim, but no longer an entry.
        let unmapped = items
            .iter()
            .map(Item::range)
            .filter(|it| state.table.find(it).is_none());
        let is_free = state.table.is_irrelevant_to(items)
            && !state.is_claimed(written.clone().chain(unmapped));
        is_free.then(|| self.home.table.claim(state, written.collect(), 0..0))
    }

    pub fn send_home(self) {
        self.home.run_on_helper(Box::new(move || {
            self.run_on(self.home, None);
            self.completion.finish();
        }));
    }

    /// The claim goes before a failure ends the program, whose exit handlers may wait for it.
    fn run_on(&self, device: &Device, claim: Option<Claim>) {
        let ran = self.region.run_on(device, self.cause, Waiting::Sleeping);
        drop(claim);
        ran.unwrap_or_else(|error| record::stop(device, self.cause.site, &error));
    }

    fn run_on_cpu(&self, claim: Claim) -> f64 {
        let (start, site) = (Instant::now(), self.cause.site);
        let cpu = Device::new(all().len() as i32, &shared().cpu);
        let ran = (self.region).run_on(&cpu, Cause::unrecorded(site), Waiting::Spinning);
        drop(claim);
        ran.unwrap_or_else(|error| record::stop(&cpu, site, &error));
        start.elapsed().as_secs_f64()
    }

    fn record(&self, lane: Option<&Lane>, on_device: bool, seconds: f64) {
        let (site, nanoseconds) = (self.cause.site as u64, (seconds * 1e9) as u64);
        let fields = [site, on_device.into(), nanoseconds, self.bytes() as u64];
        lane.map(|lane| lane.instant(RecordKind::HybridRegion, fields));
    }
}
