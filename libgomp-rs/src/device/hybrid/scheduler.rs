//! Decides where each hybrid region runs, so that CPUs and devices finish together.
//!
//! A ready region is posted here. Devices pull regions as they come free. A CPU thread gets one
//! turn at each, when it runs the region's task, and what it leaves is the devices' for good.
//! Either side takes a region only if it would finish it before the other could finish them all.
//!
//! Times are in seconds, and come from the caller.

use std::collections::{BTreeMap, VecDeque};
use std::iter;

use rustc_hash::FxHashMap;

/// A running mean forgets at about this many samples.
const MEMORY: u32 = 16;
/// Until a CPU has been timed, it is taken to be this much slower than the device. The longer that
/// lasts, the more a trial is worth, so the figure halves each time that this many more have run.
const FIRST_GUESS: u32 = 8;
/// At this guess a CPU still never tries the last region.
const LAST_GUESS: u32 = 2;
/// Stands in while neither side has been timed, when only ratios matter.
const NOMINAL_SECONDS: f64 = 1e-3;

/// Regions of one class are expected to take equally long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    site: usize,
    half_octave: u32,
}

impl Class {
    pub fn new(site: usize, bytes: usize) -> Self {
        let half_octave = (bytes as u128).pow(2).max(1).ilog2();
        Self { site, half_octave }
    }
}

#[derive(Clone, Copy, Default)]
struct Mean {
    seconds: f64,
    samples: u32,
}

impl Mean {
    fn add(&mut self, seconds: f64) {
        self.samples = self.samples.saturating_add(1);
        self.seconds += (seconds - self.seconds) / f64::from(self.samples.min(MEMORY));
    }

    fn get(self) -> Option<f64> {
        (self.samples > 0).then_some(self.seconds)
    }
}

#[derive(Clone, Copy, Default)]
struct Costs {
    cpu: Mean,
    device: Mean,
}

/// One device. Its regions overlap, so a region's cost is the time that it adds to being busy.
#[derive(Default)]
struct Engine {
    running: Vec<Class>,
    /// When it last finished a region, or began after being idle.
    since: f64,
}

/// How long some units need for `count` more regions, which they take in turn. Neither is 0.
fn time_to_finish(backlogs: impl Iterator<Item = f64>, count: usize, seconds_each: f64) -> f64 {
    let mut backlogs: Vec<_> = backlogs.collect();
    let (rounds, last) = (count.div_ceil(backlogs.len()), (count - 1) % backlogs.len());
    *backlogs.select_nth_unstable_by(last, f64::total_cmp).1 + rounds as f64 * seconds_each
}

pub type Ticket = u64;

pub struct Scheduler<J> {
    costs: FxHashMap<Class, Costs>,
    /// No CPU has had its turn at these.
    open: BTreeMap<Ticket, (Class, J)>,
    left_to_devices: VecDeque<(Class, J)>,
    /// Counts both of the above.
    waiting: FxHashMap<Class, usize>,
    engines: Vec<Engine>,
    cpus: usize,
    /// When each CPU that has a region is expected to finish it.
    busy_cpus: Vec<(Ticket, f64)>,
    /// A region that takes less than this on a device is likely to be faster on a CPU.
    break_even: f64,
    next_ticket: Ticket,
}

pub enum Turn<J> {
    Take(J),
    Leave,
    /// A device was first.
    Gone,
}

impl<J> Scheduler<J> {
    pub fn new(devices: usize, break_even: f64) -> Self {
        Self {
            costs: FxHashMap::default(),
            open: BTreeMap::new(),
            left_to_devices: VecDeque::new(),
            waiting: FxHashMap::default(),
            engines: (0..devices).map(|_| Engine::default()).collect(),
            cpus: 1,
            busy_cpus: Vec::new(),
            break_even,
            next_ticket: 0,
        }
    }

    /// `cpus` is the size of the team whose threads will have a turn.
    pub fn post(&mut self, class: Class, job: J, cpus: usize) -> Ticket {
        self.cpus = cpus;
        self.next_ticket += 1;
        self.open.insert(self.next_ticket, (class, job));
        *self.waiting.entry(class).or_default() += 1;
        self.next_ticket
    }

    fn costs(&self, class: Class) -> Costs {
        self.costs.get(&class).copied().unwrap_or_default()
    }

    fn device_seconds(&self, class: Class) -> f64 {
        let Costs { cpu, device } = self.costs(class);
        device.get().or(cpu.get()).unwrap_or(NOMINAL_SECONDS)
    }

    fn cpu_seconds(&self, class: Class) -> f64 {
        let Costs { cpu, device } = self.costs(class);
        let guess = match device.get() {
            Some(seconds) if seconds < self.break_even => 0.5,
            _ => (FIRST_GUESS >> (device.samples / FIRST_GUESS).min(8))
                .max(LAST_GUESS)
                .into(),
        };
        cpu.get().unwrap_or(guess * self.device_seconds(class))
    }

    /// How long the engine needs for the regions that it has.
    fn backlog(&self, engine: &Engine, now: f64) -> f64 {
        let seconds = engine.running.iter().map(|&it| self.device_seconds(it));
        (seconds.sum::<f64>() - (now - engine.since)).max(0.0)
    }

    fn stop_waiting(&mut self, class: Class) {
        match self.waiting.get_mut(&class) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.waiting.remove(&class)),
        }
    }

    /// After [`Turn::Take`], call [`Self::cpu_finished`].
    pub fn cpu_turn(&mut self, ticket: Ticket, now: f64) -> Turn<J> {
        let Some((class, job)) = self.open.remove(&ticket) else {
            return Turn::Gone;
        };
        let waiting = self.waiting.iter();
        let waiting = waiting.map(|(&class, &count)| self.device_seconds(class) * count as f64);
        let count = self.waiting.values().sum();
        let backlogs = self.engines.iter().map(|engine| self.backlog(engine, now));
        let there = time_to_finish(backlogs, count, waiting.sum::<f64>() / count as f64);
        let here = self.cpu_seconds(class);
        // Rounding must not decide a tie, least of all between two guesses.
        if here < there * (1.0 - 1e-9) {
            self.stop_waiting(class);
            self.busy_cpus.push((ticket, now + here));
            return Turn::Take(job);
        }
        self.left_to_devices.push_back((class, job));
        Turn::Leave
    }

    /// `seconds` is `None` if the region could not run there after all.
    pub fn cpu_finished(&mut self, ticket: Ticket, class: Class, seconds: Option<f64>) {
        self.busy_cpus.retain(|&(other, _)| other != ticket);
        if let Some(seconds) = seconds {
            self.costs.entry(class).or_default().cpu.add(seconds);
        }
    }

    /// After `Some`, call [`Self::device_finished`].
    pub fn device_turn(&mut self, device: usize, now: f64) -> Option<J> {
        let (class, job) = self.left_to_devices.pop_front().or_else(|| {
            let (_, &(class, _)) = self.open.first_key_value()?;
            let here = self.backlog(&self.engines[device], now) + self.device_seconds(class);
            let busy = self.busy_cpus.iter().map(|&(_, end)| (end - now).max(0.0));
            let backlogs = busy.chain(iter::repeat(0.0)).take(self.cpus);
            let is_sooner =
                here <= time_to_finish(backlogs, self.open.len(), self.cpu_seconds(class));
            let is_untried =
                self.costs(class).device.samples == 0 && self.engines[device].running.is_empty();
            (is_sooner || is_untried)
                .then(|| self.open.pop_first())?
                .map(|(_, it)| it)
        })?;
        self.stop_waiting(class);
        let engine = &mut self.engines[device];
        if engine.running.is_empty() {
            engine.since = now;
        }
        engine.running.push(class);
        Some(job)
    }

    /// Gives the region's cost, unless it could not run there after all.
    pub fn device_finished(&mut self, device: usize, class: Class, now: f64, ran: bool) -> f64 {
        let engine = &mut self.engines[device];
        if let Some(index) = engine.running.iter().position(|&it| it == class) {
            engine.running.swap_remove(index);
        }
        if !ran {
            return 0.0;
        }
        let seconds = now - std::mem::replace(&mut engine.since, now);
        self.costs.entry(class).or_default().device.add(seconds);
        seconds
    }
}

#[cfg(test)]
mod tests;
