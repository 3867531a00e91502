//! Runs a `device(ancestor: 1)` region for the kernel that has met it.
//!
//! Its items name the device's memory. Each gets the host storage that it is the copy of, or else
//! a buffer for as long as the region runs.

use std::mem;
use std::ops::Range;

use super::driver::{Command, Driver, Result};
use super::host::{self, Role};
use super::instance::Device;
use super::item::{Body, Item, Kind, Limits, Motion, POINTER_SIZE};
use super::{discovery, plugin};

/// The kernel's side.
pub struct Caller {
    device: &'static Device,
    gpu: &'static plugin::Gpu,
    queue: usize,
}

/// Stands on the host for bytes that only the device has.
struct Buffer {
    device: Range<usize>,
    host: usize,
    _storage: Vec<u8>,
}

impl Buffer {
    /// `origin` is the device address that has the alignment `align`.
    fn new(device: Range<usize>, origin: usize, align: usize) -> Self {
        let mut storage = vec![0u8; device.len() + 2 * align];
        let aligned = (storage.as_mut_ptr() as usize).next_multiple_of(align);
        Self {
            host: aligned + device.start.wrapping_sub(origin) % align,
            device,
            _storage: storage,
        }
    }
}

/// Where an item is on the host.
struct Counterpart {
    host: usize,
    is_buffer: bool,
}

impl Caller {
    /// `queue` is the one that the plugin has lent, or 0.
    pub fn new(number: i32, queue: usize) -> Result<Self> {
        let device = discovery::known().get(number as usize);
        let pair = device.and_then(|device| Some((device, device.plugin()?)));
        let (device, gpu) = pair.ok_or_else(|| format!("there is no device {number}"))?;
        Ok(Self { device, gpu, queue })
    }

    /// # Safety
    /// `length` bytes are valid at both ends.
    unsafe fn copy(&self, command: Command, length: usize) -> Result {
        match command {
            Command::Download { host, device } if self.gpu.shares_memory() && length > 0 => {
                // SAFETY: the caller's contract.
                unsafe { (host as *mut u8).copy_from(device as *const u8, length) };
                Ok(())
            }
            // SAFETY: the caller's contract.
            _ => unsafe { self.gpu.copy_beside_kernel(command, length, self.queue) },
        }
    }

    /// # Safety
    /// The device has `count` of `T` there, and any bytes are a `T`.
    pub unsafe fn read<T: Clone + Default>(&self, device: usize, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::default(); count];
        let (host, length) = (values.as_mut_ptr() as usize, size_of_val(&values[..]));
        // SAFETY: the caller's contract.
        unsafe { self.copy(Command::Download { host, device }, length) }.map(|()| values)
    }

    /// # Safety
    /// `items` are those of the region that the device calls `function`.
    pub unsafe fn run(&self, function: usize, items: &[Item]) -> Result {
        let body = self.gpu.reverse_body(function);
        let body = body.ok_or("the device has asked for a region that the host lacks")?;
        let mut frame = Frame {
            caller: self,
            buffers: Vec::new(),
            results: Vec::new(),
        };
        // SAFETY: the caller's contract.
        unsafe {
            let values = (0..items.len()).map(|index| frame.bring(&items[index..]));
            let mut values = values.collect::<Result<Vec<_>>>()?;
            items.iter().try_for_each(|item| frame.aim(item))?;
            let body = mem::transmute::<usize, Body>(body);
            host::run(body, values.as_mut_ptr(), Limits::default(), Role::Host);
            let mut results = frame.results.into_iter();
            results.try_for_each(|(command, length)| self.copy(command, length))
        }
    }
}

struct Frame<'a> {
    caller: &'a Caller,
    buffers: Vec<Buffer>,
    /// The uploads that follow the region.
    results: Vec<(Command, usize)>,
}

impl Frame<'_> {
    fn find(&self, address: usize) -> Option<Counterpart> {
        let buffer = self.buffers.iter().find(|it| it.device.contains(&address));
        let host = match buffer {
            Some(buffer) => buffer.host + (address - buffer.device.start),
            None if self.caller.gpu.shares_memory() => address,
            None => self.caller.device.table.lock().table.original(address)?,
        };
        let is_buffer = buffer.is_some();
        Some(Counterpart { host, is_buffer })
    }

    fn find_or_make(&mut self, bytes: Range<usize>, item: &Item) -> Counterpart {
        self.find(bytes.start).unwrap_or_else(|| Counterpart {
            host: self.make(bytes, item),
            is_buffer: true,
        })
    }

    fn make(&mut self, bytes: Range<usize>, item: &Item) -> usize {
        let buffer = Buffer::new(bytes, item.host, item.align);
        let host = buffer.host;
        self.buffers.push(buffer);
        host
    }

    /// Gives what the region sees of the first of `items`.
    ///
    /// # Safety
    /// The items' memory is valid on the device. So for the other methods.
    unsafe fn bring(&mut self, items: &[Item]) -> Result<usize> {
        let (item, device) = (&items[0], items[0].host);
        let inward = Motion {
            to: true,
            ..Motion::NONE
        };
        let motion = match item.kind {
            _ if device == 0 => return Ok(0),
            Kind::Storage(motion) => motion,
            Kind::Descriptor | Kind::Pointer { .. } => inward,
            Kind::Firstprivate => {
                let host = self.make(device..device + item.size, item);
                let command = Command::Download { host, device };
                // SAFETY: the caller's contract; the buffer has that size.
                unsafe { self.caller.copy(command, item.size)? };
                // Nothing else may find the private copy.
                if let Some(buffer) = self.buffers.last_mut() {
                    buffer.device = 0..0;
                }
                return Ok(host);
            }
            Kind::Struct => {
                let members = || items[1..].iter().take(item.size).map(Item::range);
                let start = members().map(|it| it.start).min().unwrap_or(device);
                let end = members().map(|it| it.end).max().unwrap_or(device);
                let first = self.find_or_make(start..end, item);
                return Ok(first.host.wrapping_sub(start.wrapping_sub(device)));
            }
            Kind::Value => return Ok(device),
            Kind::Unknown(code) => return Err(format!("map kind {code:#04x} is not supported")),
            _ => return Ok(self.find(device).map_or(device, |it| it.host)),
        };
        let bytes = item.range();
        if motion.present && self.find(device).is_none() {
            return Err(format!(
                "{device:#x} must be `present`, but the host lacks it"
            ));
        }
        let Counterpart { host, is_buffer } = self.find_or_make(bytes.clone(), item);
        if host != device && (is_buffer || motion.always) {
            if motion.to {
                // SAFETY: the caller's contract.
                unsafe { (self.caller).copy(Command::Download { host, device }, bytes.len())? };
            }
            let upload = (Command::Upload { host, device }, bytes.len());
            self.results.extend(motion.from.then_some(upload));
        }
        Ok(host)
    }

    /// Makes a pointer in a buffer lead to its target's counterpart. The device keeps its own value.
    unsafe fn aim(&mut self, item: &Item) -> Result {
        let place = self.find(item.host).filter(|it| it.is_buffer);
        let Some(place) = place.filter(|_| item.kind.names_pointer()) else {
            return Ok(());
        };
        // SAFETY: the caller's contract; the pointer lies in a buffer.
        unsafe {
            let pointer = self.caller.read::<usize>(item.host, 1)?[0];
            let target = self.find(pointer.wrapping_add(item.size));
            let value = target.map_or(pointer, |it| it.host.wrapping_sub(item.size));
            (place.host as *mut usize).write_unaligned(value);
            let mut original = Buffer::new(0..POINTER_SIZE, 0, POINTER_SIZE);
            (original.host as *mut usize).write(pointer);
            let (host, device) = (original.host, item.host);
            self.results
                .push((Command::Upload { host, device }, POINTER_SIZE));
            original.device = 0..0;
            self.buffers.push(original);
        }
        Ok(())
    }
}
