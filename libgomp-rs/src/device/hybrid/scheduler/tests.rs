//! The policy, on simulated CPUs and devices of set speeds.

use super::*;

/// A device takes one second for a region, and a CPU `ratio`.
struct Machine {
    scheduler: Scheduler<()>,
    cpus: usize,
    devices: usize,
    ratio: f64,
    now: f64,
    on_cpus: usize,
    /// What each unit runs, if it is a CPU.
    taken: Vec<Ticket>,
}

fn class() -> Class {
    Class::new(1, 100)
}

impl Machine {
    fn new(cpus: usize, devices: usize, ratio: f64, break_even: f64) -> Self {
        Self {
            scheduler: Scheduler::new(devices, break_even),
            cpus,
            devices,
            ratio,
            now: 0.0,
            on_cpus: 0,
            taken: vec![0; devices + cpus],
        }
    }

    /// Runs a batch to its end, and gives its time.
    fn run(&mut self, regions: usize) -> f64 {
        let start = self.now;
        let mut tickets: Vec<_> = (0..regions)
            .map(|_| self.scheduler.post(class(), (), self.cpus))
            .collect();
        // When each device, then each CPU, will have finished its region.
        let mut busy_until = vec![None; self.devices + self.cpus];
        loop {
            for (unit, until) in busy_until.iter_mut().enumerate() {
                *until = until.or_else(|| self.start(unit, &mut tickets));
            }
            // What a CPU has just left must still find a device.
            for (unit, until) in busy_until.iter_mut().enumerate().take(self.devices) {
                *until = until.or_else(|| self.start(unit, &mut tickets));
            }
            let busy =
                (busy_until.iter().enumerate()).filter_map(|(unit, it)| Some((unit, (*it)?)));
            let Some((unit, end)) = busy.min_by(|a, b| a.1.total_cmp(&b.1)) else {
                assert!(self.scheduler.waiting.is_empty());
                return self.now - start;
            };
            (self.now, busy_until[unit]) = (end, None);
            if unit < self.devices {
                self.scheduler.device_finished(unit, class(), end, true);
            } else {
                self.scheduler
                    .cpu_finished(self.taken[unit], class(), Some(self.ratio));
            }
        }
    }

    fn start(&mut self, unit: usize, tickets: &mut Vec<Ticket>) -> Option<f64> {
        if unit < self.devices {
            return (self.scheduler.device_turn(unit, self.now)).map(|()| self.now + 1.0);
        }
        let mut latest_first = iter::from_fn(|| tickets.pop());
        let is_taken =
            |&it: &Ticket| matches!(self.scheduler.cpu_turn(it, self.now), Turn::Take(()));
        self.taken[unit] = latest_first.find(is_taken)?;
        self.on_cpus += 1;
        Some(self.now + self.ratio)
    }

    fn best(&self, regions: usize) -> f64 {
        let time = |on_cpus: usize| {
            let devices = (regions - on_cpus).div_ceil(self.devices) as f64;
            devices.max(on_cpus.div_ceil(self.cpus) as f64 * self.ratio)
        };
        (0..=regions).map(time).fold(f64::INFINITY, f64::min)
    }
}

const RATIOS: [f64; 9] = [0.5, 0.8, 1.0, 1.5, 2.0, 5.0, 10.0, 20.0, 50.0];

#[test]
fn the_split_is_within_a_tenth_of_the_best() {
    for ratio in RATIOS {
        for (cpus, devices) in [(1, 1), (2, 1), (4, 1), (16, 1), (8, 2), (3, 4)] {
            let mut machine = Machine::new(cpus, devices, ratio, 0.0);
            // The first batch knows nothing, and the later ones are small.
            for regions in [400, 100, 37, 8, 2, 1] {
                let (time, best) = (machine.run(regions), machine.best(regions));
                let case = format!("{regions} at {ratio} on {cpus}+{devices}");
                assert!(time <= 1.1 * best + 1e-9, "{case}: {time}, not {best}");
            }
        }
    }
}

#[test]
fn an_untimed_cpu_never_gets_the_last_region() {
    let mut machine = Machine::new(4, 1, 1000.0, 0.0);
    for _ in 0..100 {
        assert_eq!(machine.run(1), 1.0);
    }
}

#[test]
fn small_batches_come_to_try_a_cpu() {
    let mut machine = Machine::new(4, 1, 0.1, 0.0);
    let times: Vec<_> = (0..8).map(|_| machine.run(4)).collect();
    assert!(times[0] == 4.0 && times[7] < 0.11, "{times:?}");
}

#[test]
fn work_below_the_break_even_stays_on_the_host() {
    let mut machine = Machine::new(4, 1, 0.1, 1.5);
    (0..10).for_each(|_| _ = machine.run(1));
    assert_eq!(machine.on_cpus, 9);
}
