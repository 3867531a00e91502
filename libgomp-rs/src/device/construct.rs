//! Target constructs: where each runs, and when.

use std::sync::atomic::Ordering::Relaxed;

use host_process::fork::Mutex;
use instr::event::TargetConstruct;

use super::driver::{Result, Waiting};
use super::instance::Device;
use super::item::{Item, Items, Kind};
use super::mapping::{Purpose, References};
use super::operation::Operation;
use super::record::{self, Cause};
use super::region::Region;
use super::{Place, deferred, discovery, fallback, hybrid, interop};
use crate::settings;
use crate::task::{self, Dependences, Work};
use crate::thread::Thread;

/// What GCC passes when a construct has no `device` clause.
const NO_CLAUSE: i32 = -1;
/// What GCC passes for `omp_initial_device`, or for a false `if` clause.
const ON_HOST: i32 = -2;

/// The clauses that all target constructs share.
pub struct Directive {
    pub caller: usize,
    pub device: i32,
    pub nowait: bool,
    pub dependences: Dependences,
}

impl Directive {
    /// `None` for the host, which also stands in for a missing device.
    fn device(&self, thread: &'static Thread, site: usize) -> Option<&'static Device> {
        let number = match self.device {
            NO_CLAUSE => super::DEFAULT,
            ON_HOST => return None,
            number => number,
        };
        let device = match Place::of(number, thread.icvs().default_device) {
            Place::Device(device) if device.is_closed() => return None,
            Place::Device(device) => device,
            Place::Host | Place::Missing => {
                discovery::warn_of_unused_gpu();
                return None;
            }
        };
        device.note_named();
        (device.load_images()).unwrap_or_else(|error| record::stop(device, site, &error));
        Some(device)
    }

    /// As [`Self::device`], but only if that has memory of its own.
    fn separate_device(&self, thread: &'static Thread) -> Option<&'static Device> {
        if self.device != ON_HOST {
            discovery::settle();
        }
        (self.device(thread, self.caller)).filter(|device| !device.driver.shares_memory())
    }

    /// Orders later tasks as a construct with no work of its own does.
    fn pass(&self, thread: &'static Thread) {
        if self.dependences.is_empty() {
            return;
        }
        if self.nowait {
            task::spawn_empty(thread, self.caller, &self.dependences);
        } else {
            task::wait_for_dependences(thread, &self.dependences);
        }
    }
}

/// Does `work` on the calling thread, and ends the program if it fails.
fn perform<T>(
    device: &Device,
    construct: TargetConstruct,
    site: usize,
    work: impl FnOnce(Cause) -> Result<T>,
) -> T {
    let result = Cause::awaited(device, construct, site, work);
    result.unwrap_or_else(|error| record::stop(device, site, &error))
}

pub fn target(thread: &'static Thread, directive: &Directive, mut region: Region) {
    let site = region.site();
    let device = directive.device(thread, site);
    let is_shared = device.is_some_and(|device| device.driver.shares_memory());
    if directive.nowait || !directive.dependences.is_empty() || is_shared {
        region.capture();
    }
    let Some(device) = device.filter(|device| device.driver.can_run(region.body)) else {
        let run = move || match device {
            Some(device) => fallback::run(device, region),
            None => region.run_on_host(),
        };
        if directive.nowait {
            return task::spawn_closure(thread, site, &directive.dependences, Work::Region, run);
        }
        directive.pass(thread);
        return run();
    };
    // libgomp finishes a region at once if the plugin cannot do otherwise, and hides a missing wait.
    let may_defer = || {
        thread.context().is_in_region()
            || device.driver.defers_outside_regions()
            || settings::get().hybrid
    };
    if directive.nowait && may_defer() && device.driver.may_overlap_regions() {
        return defer_region(thread, directive, device, region);
    }
    task::wait_for_dependences(thread, &directive.dependences);
    let run = |cause| region.run_on(device, cause, Waiting::Spinning);
    perform(device, TargetConstruct::Region, site, run);
}

fn defer_region(
    thread: &'static Thread,
    directive: &Directive,
    home: &'static Device,
    region: Region,
) {
    let site = region.site();
    let cause = Cause::handed_over(home, TargetConstruct::Region, site);
    let job = move |completion| hybrid::Job {
        region,
        home,
        cause,
        completion,
    };
    let dependences = &directive.dependences;
    if settings::get().hybrid && directive.device == NO_CLAUSE {
        deferred::spawn(thread, site, dependences, Work::Region, |it| {
            hybrid::post(job(it))
        });
    } else {
        deferred::spawn(thread, site, dependences, Work::Region, |completion| {
            job(completion).send_home();
            || {}
        });
    }
}

/// A `target data` region that has begun.
struct DataRegion {
    /// Tasks stay on their thread and nest on its stack, so a thread's regions end in reverse order.
    thread: usize,
    caller: usize,
    /// `None` on the host.
    mapped: Option<(&'static Device, References)>,
}

/// Empty while there are no devices.
static DATA_REGIONS: Mutex<Vec<DataRegion>> = Mutex::new(Vec::new());

/// Calls `translated` with the index and the value of each `use_device_ptr` item.
///
/// # Safety
/// The items' memory is valid until [`end_data`].
pub unsafe fn begin_data(
    thread: &'static Thread,
    directive: &Directive,
    items: &[Item],
    mut translated: impl FnMut(usize, usize),
) {
    let caller = directive.caller;
    let mapped = directive.separate_device(thread).map(|device| {
        // SAFETY: the caller's contract.
        let enter = |it: &mut Operation| unsafe { it.enter(items, Purpose::DataRegion) };
        let enter = |cause| Operation::perform(device, cause, enter);
        let entered = perform(device, TargetConstruct::EnterData, caller, enter);
        for (index, item) in items.iter().enumerate() {
            if item.kind == Kind::UseDevicePointer {
                device.gave_out_pointers.store(true, Relaxed);
                translated(index, entered.values[index]);
            }
        }
        (device, entered.references)
    });
    if !discovery::known().is_empty() {
        DATA_REGIONS.lock().push(DataRegion {
            thread: std::ptr::from_ref(thread) as usize,
            caller,
            mapped,
        });
    }
}

pub fn end_data(thread: &'static Thread) {
    if discovery::known().is_empty() {
        return;
    }
    let region = {
        let mut regions = DATA_REGIONS.lock();
        let is_own = |region: &DataRegion| region.thread == std::ptr::from_ref(thread) as usize;
        let index = regions.iter().rposition(is_own);
        index.map(|index| regions.remove(index))
    };
    if let Some(region) = region
        && let Some((device, references)) = region.mapped
        && !device.is_closed()
    {
        // SAFETY: the contract of `begin_data`.
        let exit = |cause| Operation::perform(device, cause, |it| unsafe { it.exit(references) });
        perform(device, TargetConstruct::ExitData, region.caller, exit);
    }
}

#[derive(Clone, Copy)]
pub enum Movement {
    Enter,
    Exit,
    Update,
}

/// As in libgomp, `nowait` defers the movement only together with `depend`.
///
/// # Safety
/// The items' memory is valid until the construct ends.
pub unsafe fn move_data(
    thread: &'static Thread,
    directive: &Directive,
    movement: Movement,
    items: Items,
) {
    let site = directive.caller;
    let Some(device) = directive.separate_device(thread) else {
        return directive.pass(thread);
    };
    let construct = match movement {
        Movement::Enter => TargetConstruct::EnterData,
        Movement::Exit => TargetConstruct::ExitData,
        Movement::Update => TargetConstruct::Update,
    };
    let work = move |cause| {
        // SAFETY: the caller's contract.
        Operation::perform(device, cause, |operation| unsafe {
            match movement {
                Movement::Enter => operation.enter(&items, Purpose::EnterData).map(drop),
                Movement::Exit => operation.exit_data(&items),
                Movement::Update => operation.update(&items),
            }
        })
    };
    if directive.nowait && !directive.dependences.is_empty() {
        let cause = Cause::handed_over(device, construct, site);
        deferred::spawn(
            thread,
            site,
            &directive.dependences,
            Work::Movement,
            move |completion| {
                device.run_on_helper(Box::new(move || {
                    work(cause).unwrap_or_else(|error| record::stop(device, site, &error));
                    completion.finish();
                }));
                || {}
            },
        );
    } else if !task::is_cancelled(thread) {
        directive.pass(thread);
        perform(device, construct, site, work);
    }
}

/// The construct is finished before its thread goes on, even under `nowait`.
///
/// # Safety
/// As for [`interop::Clauses::apply`].
pub unsafe fn interop(thread: &'static Thread, directive: &Directive, clauses: &interop::Clauses) {
    // Here GCC passes OpenMP's own numbers.
    let needs_device = !clauses.init.is_empty() && directive.device != super::INITIAL;
    let device = needs_device.then(|| directive.device(thread, directive.caller));
    task::wait_for_dependences(thread, &directive.dependences);
    // SAFETY: the caller's contract.
    unsafe { clauses.apply(device.flatten()) }
}
