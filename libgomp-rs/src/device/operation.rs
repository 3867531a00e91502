//! One construct's or routine's work on a device, and the records of it.

use std::hash::Hasher;
use std::mem;
use std::ops::Range;
use std::time::Duration;

use instr::event::Kind;
use instr::{Lane, clock};
use rustc_hash::FxHasher;

use super::claims::{Claim, State};
use super::dialect;
use super::driver::{Block, Command, Launch, Queue, Result, Waiting};
use super::instance::{Channel, Device};
use super::item::{self, Body, Item, Limits, POINTER_SIZE};
use super::mapping::{self, Entered, Plan, Purpose, References, Step, UNSET_BYTE};
use super::record::{self, Cause};
use crate::ompt::target::{self, DataOperation, map};
use crate::thread::Thread;

/// Holds one of the device's queues. After an error, the program must end.
pub struct Operation<'a> {
    device: &'a Device,
    cause: Cause,
    channel: Channel,
}

/// Copies under way, with all that they need.
struct InFlight<'a> {
    claim: Claim<'a>,
    /// Whether any command has not been waited for.
    is_pending: bool,
    _plan: Plan,
    _frame: Vec<u8>,
}

impl<'a> Operation<'a> {
    pub fn perform<T>(
        device: &'a Device,
        cause: Cause,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut channel = device.take_channel()?;
        if cause.is_recorded() {
            record::open_lane(device, &mut channel.lane);
        }
        let mut operation = Self {
            device,
            cause,
            channel,
        };
        let result = match cause.construct.filter(|_| target::is_active()) {
            Some(construct) => {
                // A device's own thread is new to the tool.
                Thread::current();
                target::use_device(device.number, device.driver.name());
                target::perform(construct, device.number, cause.site, || {
                    work(&mut operation)
                })
            }
            None => work(&mut operation),
        };
        device.return_channel(operation.channel);
        result
    }

    pub fn lane(&self) -> Option<&Lane> {
        let (_, lane) = self.channel.lane.as_ref()?;
        self.cause.is_recorded().then_some(lane)
    }

    fn queue(&mut self) -> &mut dyn Queue {
        &mut *self.channel.queue
    }

    pub fn allocate(&self, size: usize, align: usize) -> Result<Block> {
        let Cause { site, id, .. } = self.cause;
        let lane = self.lane();
        lane.map(|lane| lane.begin(Kind::DeviceAllocate, [site as u64, id, size as u64]));
        let places = [(0, None), (0, Some(self.device.number))];
        let block = target::data_operation(DataOperation::Allocate, places, size, || {
            let block = Block::new(self.device.driver, size, align);
            let start = block.as_ref().ok().map(Block::start);
            (block, start)
        });
        lane.map(|lane| lane.end(Kind::DeviceAllocate, []));
        block
    }

    /// While recording, each command is waited for, so that its time is its own. Only the
    /// program's data is sampled, to find repeated copies.
    ///
    /// # Safety
    /// As for [`Queue::submit`].
    pub unsafe fn submit(
        &mut self,
        command: Command,
        length: usize,
        is_program_data: bool,
    ) -> Result {
        let start = self.lane().map(|_| clock::now());
        // SAFETY: the caller's contract.
        unsafe { self.submit_for_tool(command, length)? };
        let Some(start) = start else { return Ok(()) };
        self.wait()?;
        let end = clock::now();
        let (kind, host) = match command {
            Command::Upload { host, .. } => (Kind::CopyToDevice, host),
            Command::Download { host, .. } => (Kind::CopyFromDevice, host),
            Command::Copy { .. } | Command::Fill { .. } => (Kind::CopyOnDevice, 0),
        };
        let [host, sample] = match host {
            // SAFETY: the caller's contract.
            1.. if is_program_data => [host as u64, unsafe { fingerprint(host, length) }],
            _ => [0, 0],
        };
        if let Some(lane) = self.lane() {
            let Cause { site, id, .. } = self.cause;
            lane.begin_at(start, kind, [site as u64, id, length as u64, host, sample]);
            lane.end_at(end, kind, []);
        }
        Ok(())
    }

    /// A copy is over when an OMPT tool hears of its end.
    ///
    /// # Safety
    /// As for [`Queue::submit`].
    unsafe fn submit_for_tool(&mut self, command: Command, length: usize) -> Result {
        let own = Some(self.device.number);
        // SAFETY: the caller's contract.
        let submit = |it: &mut Self| unsafe { it.queue().submit(command, length) };
        let (operation, places) = match command {
            _ if !target::is_active() => return submit(self),
            Command::Upload { host, device } => (
                DataOperation::TransferToDevice,
                [(host, None), (device, own)],
            ),
            Command::Download { host, device } => (
                DataOperation::TransferFromDevice,
                [(device, own), (host, None)],
            ),
            Command::Copy { to, from } => {
                (DataOperation::TransferToDevice, [(from, own), (to, own)])
            }
            Command::Fill { .. } => return submit(self),
        };
        let copy = || (submit(self).and_then(|()| self.wait()), None);
        target::data_operation(operation, places, length, copy)
    }

    pub fn wait(&mut self) -> Result {
        self.queue().wait()
    }

    /// Submits the plan's steps, with those for its frame gathered into one.
    ///
    /// # Safety
    /// The steps' host bytes stay valid until the copies are done.
    unsafe fn start(&mut self, plan: Plan, claim: Claim<'a>) -> Result<InFlight<'a>> {
        let mut frame = vec![UNSET_BYTE; plan.frame.len()];
        let mut is_pending = false;
        for step in &plan.steps {
            let (command, length) = match *step {
                Step::Upload { ref host, device } => (upload(host.start, device), host.len()),
                // The word stays where it is, in the plan's list.
                Step::Store { device, ref value } => {
                    (upload(&raw const *value as usize, device), POINTER_SIZE)
                }
                Step::Download { ref host, device } => {
                    let command = Command::Download {
                        host: host.start,
                        device,
                    };
                    (command, host.len())
                }
            };
            if let Command::Upload { host, device } = command
                && plan.frame.contains(&device)
            {
                // SAFETY: the caller's contract.
                let bytes = unsafe { std::slice::from_raw_parts(host as *const u8, length) };
                frame[device - plan.frame.start..][..length].copy_from_slice(bytes);
                continue;
            }
            // SAFETY: the caller's contract; the result keeps the plan and its blocks.
            unsafe { self.submit(command, length, !matches!(step, Step::Store { .. }))? };
            is_pending = true;
        }
        if !frame.is_empty() {
            let command = upload(frame.as_ptr() as usize, plan.frame.start);
            // SAFETY: the result keeps the bytes and the block.
            unsafe { self.submit(command, frame.len(), false)? };
            is_pending = true;
        }
        Ok(InFlight {
            claim,
            is_pending,
            _plan: plan,
            _frame: frame,
        })
    }

    fn finish(&mut self, in_flight: InFlight) -> Result {
        if in_flight.is_pending {
            self.wait()?;
        }
        Ok(())
    }

    /// Plans under the table's lock, and starts the copies outside it.
    ///
    /// # Safety
    /// As for [`Self::start`].
    unsafe fn change<T>(
        &mut self,
        ranges: impl Iterator<Item = Range<usize>> + Clone,
        plan: impl FnOnce(&Self, &mut State) -> Result<(T, Plan)>,
    ) -> Result<(T, InFlight<'a>)> {
        let table = &self.device.table;
        let mut state = table.lock_unclaimed(ranges);
        let first_new = state.table.next_id();
        let (value, mut plan) = plan(self, &mut state)?;
        let created = first_new..state.table.next_id();
        let claim = table.claim(state, mem::take(&mut plan.claimed), created);
        // SAFETY: the caller's contract.
        Ok((value, unsafe { self.start(plan, claim)? }))
    }

    /// # Safety
    /// The items are GCC's, and their memory is valid. So for the other methods that take items.
    unsafe fn map(&mut self, items: &[Item], purpose: Purpose) -> Result<(Entered, InFlight<'a>)> {
        // SAFETY: the caller's contract.
        let (entered, in_flight) = unsafe {
            self.change(items.iter().map(Item::range), |operation, state| {
                let allocate = &mut |size, align| operation.allocate(size, align);
                let keeps_pointers = || dialect::keeps_unmapped_pointers(operation.cause.site);
                mapping::enter(&mut state.table, items, purpose, allocate, &keeps_pointers)
            })?
        };
        target::tell_maps(items.iter().zip(&entered.values).filter_map(describe_map));
        Ok((entered, in_flight))
    }

    pub unsafe fn enter(&mut self, items: &[Item], purpose: Purpose) -> Result<Entered> {
        // SAFETY: the caller's contract.
        let (entered, in_flight) = unsafe { self.map(items, purpose)? };
        self.finish(in_flight).map(|()| entered)
    }

    pub unsafe fn exit(&mut self, references: References) -> Result {
        // SAFETY: the caller's contract.
        let ((), in_flight) = unsafe {
            self.change(references.ranges(), |_, state| {
                Ok(((), mapping::exit(&mut state.table, &references)))
            })?
        };
        self.finish(in_flight)
    }

    pub unsafe fn exit_data(&mut self, items: &[Item]) -> Result {
        // SAFETY: the caller's contract.
        let ((), in_flight) = unsafe {
            self.change(items.iter().map(Item::range), |_, state| {
                let references = References::named(&state.table, items)?;
                Ok(((), mapping::exit(&mut state.table, &references)))
            })?
        };
        self.finish(in_flight)
    }

    pub unsafe fn update(&mut self, items: &[Item]) -> Result {
        let plan = |_: &Self, state: &mut State| Ok(((), mapping::update(&state.table, items)?));
        // SAFETY: the caller's contract.
        let ((), in_flight) = unsafe { self.change(items.iter().map(Item::range), plan)? };
        self.finish(in_flight)
    }

    /// The kernel is queued behind its copies, with no wait between them.
    pub unsafe fn run_region(
        &mut self,
        (body, items, limits): (Body, &[Item], Limits),
        waiting: Waiting,
    ) -> Result {
        let (mapped, shared): (_, Vec<usize>) = match self.device.driver.shares_memory() {
            true => (&[][..], items.iter().map(|item| item.host).collect()),
            false => (items, Vec::new()),
        };
        // SAFETY: the caller's contract.
        let (entered, mut in_flight) = unsafe { self.map(mapped, Purpose::Region)? };
        let start = self.lane().map(|_| clock::now());
        let launch = Launch {
            body,
            arguments: match shared[..] {
                [] => entered.arguments,
                _ => shared.as_ptr() as usize,
            },
            limits,
            waiting,
            timed: start.is_some(),
        };
        let is_claimed = in_flight.claim.is_active();
        let mut arrived = || in_flight.claim.release();
        let arrived = is_claimed.then_some(&mut arrived as _);
        // SAFETY: the arguments were made from the body's items.
        let run = || unsafe { self.queue().run(&launch, arrived) };
        let elapsed = target::submit(limits.teams.max(0).unsigned_abs(), run)?;
        drop(in_flight);
        if let Some(start) = start {
            self.record_kernel(start, elapsed);
        }
        // SAFETY: the caller's contract.
        unsafe { self.exit(entered.references) }
    }

    /// The device tells only how long the kernel took, so it is taken to have ended just now.
    fn record_kernel(&self, asked: u64, elapsed: Duration) {
        let Some(lane) = self.lane() else { return };
        let end = clock::now();
        let start = end.saturating_sub(record::ticks(elapsed)).max(asked);
        let fields = [self.cause.site as u64, self.cause.id];
        lane.begin_at(asked, Kind::Launch, fields);
        lane.end_at(start, Kind::Launch, []);
        lane.begin_at(start, Kind::Kernel, fields);
        lane.end_at(end, Kind::Kernel, []);
    }
}

fn describe_map((item, &address): (&Item, &usize)) -> Option<([usize; 3], u32)> {
    let item::Kind::Storage(motion) = item.kind else {
        return None;
    };
    let flags = [
        (motion.to, map::TO),
        (motion.from, map::FROM),
        (motion.implicit, map::IMPLICIT),
    ];
    let flags = flags.map(|(is_set, flag)| u32::from(is_set) * flag);
    let allocates = u32::from(!motion.to && !motion.from) * map::ALLOC;
    Some((
        [item.host, address, item.size],
        flags.into_iter().sum::<u32>() | allocates,
    ))
}

fn upload(host: usize, device: usize) -> Command {
    Command::Upload { host, device }
}

/// Hashes evenly spaced words, so that the cost does not grow with the copy.
///
/// # Safety
/// The bytes can be read.
unsafe fn fingerprint(host: usize, length: usize) -> u64 {
    const SAMPLES: usize = 256;
    // SAFETY: the caller's contract.
    let bytes = unsafe { std::slice::from_raw_parts(host as *const u8, length) };
    let mut hasher = FxHasher::default();
    for chunk in bytes.chunks(length.div_ceil(SAMPLES).max(POINTER_SIZE)) {
        hasher.write(&chunk[..chunk.len().min(POINTER_SIZE)]);
    }
    hasher.finish()
}
