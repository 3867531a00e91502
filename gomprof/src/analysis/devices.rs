//! What each device did, and for which sites.

use crate::events::{EventKind, Frame, State, devices};
use crate::report::devices::{Copies, Device, DeviceWork, FastestOn, Hybrid, TargetSite};
use crate::report::{Report, SiteId, SiteKind, ratio, seconds};
use instr::calibration::Calibration;
use instr::event::Kind;
use instr::{Record, Trace};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Bounds the memory for finding repeated copies.
const MOST_RANGES: usize = 1 << 18;

#[derive(Default)]
pub struct Devices {
    /// By number.
    devices: BTreeMap<u64, Engine>,
    pub sites: BTreeMap<SiteId, Use>,
    /// The record that opened each lane's latest event.
    opened: FxHashMap<usize, [u64; 3]>,
    /// The fingerprint last copied either way, by device, host address and length.
    copied: FxHashMap<[u64; 3], u64>,
}

#[derive(Default)]
struct Engine {
    name: u64,
    lanes: Vec<usize>,
    calibration: Option<Calibration>,
    totals: Totals,
    under_way: u32,
}

#[derive(Default)]
struct Totals {
    work: DeviceWork,
    /// From its first work to the end of its latest.
    span: Option<(u64, u64)>,
    idle: u64,
}

#[derive(Default)]
pub struct Use {
    count: u64,
    pub target: TargetSite,
    pub device: u64,
    /// The devices' idle time that its work put an end to.
    pub idle_before: u64,
    /// From its first work to the end of its latest.
    pub span: Option<(u64, u64)>,
}

fn occupies(kind: EventKind) -> bool {
    use EventKind::{CopyFromDevice, CopyOnDevice, CopyToDevice, Kernel};
    matches!(kind, CopyToDevice | CopyFromDevice | CopyOnDevice | Kernel)
}

fn extend(span: &mut Option<(u64, u64)>, start: u64, end: u64) {
    *span = Some((span.map_or(start, |(first, _)| first.min(start)), end));
}

fn add(work: &mut DeviceWork, kind: EventKind, time: f64, bytes: u64, is_repeated: bool) {
    let copy = |copies: &mut Copies| {
        copies.count += 1;
        copies.bytes = copies.bytes.saturating_add(bytes);
        copies.seconds += time;
    };
    match kind {
        EventKind::CopyToDevice => copy(&mut work.to_device),
        EventKind::CopyFromDevice => copy(&mut work.from_device),
        EventKind::CopyOnDevice => copy(&mut work.on_device),
        EventKind::DeviceAllocate => work.allocate_seconds += time,
        EventKind::Launch => work.launch_seconds += time,
        _ => (work.kernels, work.kernel_seconds) = (work.kernels + 1, work.kernel_seconds + time),
    }
    if is_repeated {
        copy(&mut work.repeated);
    }
}

impl Devices {
    /// Forgets all figures.
    pub fn restart(&mut self) {
        self.sites.clear();
        (self.devices.values_mut()).for_each(|engine| engine.totals = Totals::default());
    }

    fn engine(&mut self, state: &State, lane: usize) -> Option<(u64, &mut Engine)> {
        let device = state.context.devices.device_of(lane)?;
        Some((device, self.devices.entry(device).or_default()))
    }

    #[cold]
    pub fn begin(&mut self, state: &State, record: &Record) {
        let [_, _, bytes, host, fingerprint, ..] = record.fields;
        self.opened.insert(record.lane, [bytes, host, fingerprint]);
        let top = &state.lanes[record.lane].top;
        let (kind, site) = (top.kind, top.site);
        let engine = self.engine(state, record.lane).filter(|_| occupies(kind));
        let Some((_, engine)) = engine else { return };
        engine.under_way += 1;
        if !state.marks.is_measured() {
            return;
        }
        let free_since = engine.totals.span.filter(|_| engine.under_way == 1);
        let idle = free_since.map_or(0, |(_, end)| state.now - end);
        extend(&mut engine.totals.span, state.now, state.now);
        engine.totals.idle += idle;
        self.sites.entry(site).or_default().idle_before += idle;
    }

    #[cold]
    pub fn end(&mut self, state: &State, lane: usize, frame: &Frame) {
        let (kind, is_measured) = (frame.kind, state.marks.is_measured());
        let time = seconds(state.now.saturating_sub(frame.start));
        if kind == EventKind::TargetWait && is_measured {
            let site = self.sites.entry(frame.site).or_default();
            site.count += 1;
            site.target.waited_seconds += time;
        }
        let Some(device) = state
            .context
            .devices
            .device_of(lane)
            .filter(|_| kind != EventKind::TargetWait)
        else {
            return;
        };
        let [bytes, host, fingerprint] = self.opened.remove(&lane).unwrap_or_default();
        if self.copied.len() == MOST_RANGES {
            self.copied.clear();
        }
        let before = (host != 0).then(|| self.copied.insert([device, host, bytes], fingerprint));
        let is_repeated = kind == EventKind::CopyToDevice && before == Some(Some(fingerprint));
        let engine = self.devices.entry(device).or_default();
        engine.under_way = engine.under_way.saturating_sub(occupies(kind).into());
        if !is_measured {
            return;
        }
        if let Some((_, end)) = engine.totals.span.as_mut().filter(|_| occupies(kind)) {
            *end = state.now;
        }
        add(&mut engine.totals.work, kind, time, bytes, is_repeated);
        let site = self.sites.entry(frame.site).or_default();
        add(&mut site.target.work, kind, time, bytes, is_repeated);
        extend(&mut site.span, frame.start, state.now);
        site.device = device;
    }

    #[cold]
    pub fn instant(&mut self, state: &mut State, record: &Record) {
        let [first, second, third, fourth, fifth, ..] = record.fields;
        let is_measured = state.marks.is_measured();
        match (record.kind, self.engine(state, record.lane)) {
            (Kind::DeviceQueue, Some((_, engine))) => {
                engine.name = second;
                engine.lanes.push(record.lane);
            }
            (Kind::Calibration, Some((_, engine))) => {
                let fields = [first, second, third, fourth, fifth];
                engine.calibration = Some(Calibration::from_fields(fields));
            }
            (Kind::Target, _) if is_measured => {
                let outlined = state.lanes[record.lane].top.outlined;
                let site = devices::site(state.context.sites, record, outlined);
                self.sites.entry(site).or_default().count += 1;
            }
            (Kind::HybridRegion, _) if is_measured => {
                let site = state.context.sites.outlined(SiteKind::Target, first);
                let target = &mut self.sites.entry(site).or_default().target;
                add_hybrid(target.hybrid.get_or_insert_default(), second != 0, third);
            }
            _ => {}
        }
    }

    fn calibration(&self, site: &Use) -> Option<Calibration> {
        self.devices.get(&site.device)?.calibration
    }

    pub fn fill(&self, report: &mut Report, trace: &Trace) {
        for (&id, used) in &self.sites {
            let ratio = used.target.hybrid.and_then(|hybrid| hybrid.ratio);
            let measured = ratio.map(|ratio| fastest_at(ratio, trace.process().cpus));
            let expected = || fastest_on(&used.target.work, self.calibration(used)?);
            let site = &mut report.sites[id as usize];
            site.count += used.count;
            site.target = Some(TargetSite {
                fastest_on: measured.or_else(expected),
                ..used.target.clone()
            });
        }
        let device = |(&number, engine): (&u64, &Engine)| Device {
            number,
            name: trace.name(engine.name).unwrap_or_default().into(),
            lanes: engine.lanes.clone(),
            span_seconds: seconds(engine.totals.span.map_or(0, |(start, end)| end - start)),
            idle_seconds: seconds(engine.totals.idle),
            work: engine.totals.work,
        };
        report.devices = self.devices.iter().map(device).collect();
    }
}

fn add_hybrid(hybrid: &mut Hybrid, on_device: bool, nanoseconds: u64) {
    let (regions, time) = match on_device {
        true => (&mut hybrid.device_regions, &mut hybrid.device_seconds),
        false => (&mut hybrid.cpu_regions, &mut hybrid.cpu_seconds),
    };
    *regions += 1;
    *time += seconds(nanoseconds);
    let cpu = ratio(hybrid.cpu_seconds, hybrid.cpu_regions as f64);
    let device = ratio(hybrid.device_seconds, hybrid.device_regions as f64);
    hybrid.ratio = cpu.zip(device).and_then(|(cpu, device)| ratio(cpu, device));
}

/// `ratio` is a CPU's time over the device's.
fn fastest_at(ratio: f64, cpus: u32) -> FastestOn {
    match ratio {
        ..1.0 => FastestOn::OneCore,
        _ if ratio < cpus.into() => FastestOn::AllCores,
        _ => FastestOn::Device,
    }
}

fn fastest_on(work: &DeviceWork, calibration: Calibration) -> Option<FastestOn> {
    let mean = ratio(work.total_seconds(), work.kernels as f64)?;
    let loses_to = |break_even| break_even == 0 || mean < seconds(break_even);
    Some(if loses_to(calibration.one_core_nanoseconds) {
        FastestOn::OneCore
    } else if loses_to(calibration.all_cores_nanoseconds) {
        FastestOn::AllCores
    } else {
        FastestOn::Device
    })
}
