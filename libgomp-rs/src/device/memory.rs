//! The memory of the host and the devices, as the `omp_target_*` routines see it.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use host_process::diagnostic;
use instr::event::TargetConstruct;

use super::discovery;
use super::driver::{Command, Result};
use super::instance::Device;
use super::mapping::Table;
use super::operation::Operation;
use super::record::Cause;
pub use super::volume::Window;
use super::volume::{Row, Volume};
use super::{Place, modules};
use crate::ompt::target::{self, DataOperation};
use crate::thread::Thread;

/// A copy between two devices passes through the host in pieces of this size.
const RELAY_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Space {
    Host,
    Device(&'static Device),
}

fn operate<T>(
    device: &Device,
    caller: usize,
    work: impl FnOnce(&mut Operation) -> Result<T>,
) -> Result<T> {
    let perform = |cause| Operation::perform(device, cause, work);
    Cause::awaited(device, TargetConstruct::Routine, caller, perform)
}

/// Waits until the byte at `host` is not on its way to or from the device.
fn with_table<T>(device: &Device, host: usize, work: impl FnOnce(&mut Table) -> T) -> T {
    let byte = std::iter::once(host..host.saturating_add(1));
    work(&mut device.table.lock_unclaimed(byte).table)
}

impl Space {
    /// `None` for a device that is missing, or that only the parent process can use.
    pub fn of(device: i32, default_device: i32) -> Option<Self> {
        if device != super::INITIAL {
            discovery::settle();
        }
        match Place::of(device, default_device) {
            Place::Host => Some(Self::Host),
            Place::Device(device) if device.driver.shares_memory() => Some(Self::Host),
            Place::Device(device) => {
                device.check_process().ok()?;
                // The first use of a device runs its code's constructors.
                (device.load_images()).unwrap_or_else(|error| {
                    diagnostic::fatal(format_args!("device {} failed: {error}", device.number))
                });
                Some(Self::Device(device))
            }
            Place::Missing => None,
        }
    }

    /// 0 if there is no room.
    pub fn allocate(self, size: usize, caller: usize) -> usize {
        let Self::Device(device) = self else {
            // SAFETY: `malloc` has no preconditions.
            return unsafe { libc::malloc(size) as usize };
        };
        if size == 0 {
            return 0;
        }
        let Ok(block) = operate(device, caller, |operation| operation.allocate(size, 1)) else {
            return 0;
        };
        let address = block.start();
        device.gave_out_pointers.store(true, Relaxed);
        (device.table.lock().table.allocations).insert(address, block);
        address
    }

    /// # Safety
    /// On the host, `address` is 0 or came from [`Self::allocate`].
    pub unsafe fn free(self, address: usize) {
        let Self::Device(device) = self else {
            // SAFETY: the caller's contract.
            return unsafe { libc::free(address as *mut _) };
        };
        let block = device.table.lock().table.allocations.remove(&address);
        if block.is_none() && address != 0 {
            diagnostic::warn(format_args!(
                "omp_target_free ignores {address:#x}, which is no allocation on device {}",
                device.number
            ));
        }
        target::routine(device.number, || drop(block));
    }

    pub fn is_present(self, host: usize) -> bool {
        match self {
            Self::Host => true,
            Self::Device(device) => with_table(device, host, |table| {
                // libgomp counts a `link` variable even while it is not mapped.
                table.at(host).is_some() || table.link_at(host).is_some()
            }),
        }
    }

    pub fn is_accessible(self, address: usize, size: usize) -> bool {
        let Self::Device(device) = self else {
            return true;
        };
        let Some(end) = address.checked_add(size) else {
            return false;
        };
        let answer = (device.plugin()).and_then(|gpu| gpu.is_accessible(address, size));
        answer.unwrap_or_else(|| device.table.lock().table.is_allocated(&(address..end)))
    }

    pub fn mapped_pointer(self, host: usize) -> usize {
        let Self::Device(device) = self else {
            return host;
        };
        device.gave_out_pointers.store(true, Relaxed);
        with_table(device, host, |table| table.translate(host)).unwrap_or(0)
    }

    pub fn associate(self, host: usize, address: usize, size: usize) -> bool {
        let (Self::Device(device), Some(end)) = (self, host.checked_add(size.max(1))) else {
            return false;
        };
        device.gave_out_pointers.store(true, Relaxed);
        let places = [(host, None), (address, Some(device.number))];
        let associate = || with_table(device, host, |table| table.associate(host..end, address));
        target::change_association(DataOperation::Associate, places, size, associate)
    }

    pub fn disassociate(self, host: usize) -> bool {
        let Self::Device(device) = self else {
            return false;
        };
        let places = [(host, None), (0, Some(device.number))];
        let disassociate = || with_table(device, host, |table| table.disassociate(host));
        target::change_association(DataOperation::Disassociate, places, 0, disassociate)
    }
}

/// Memory that the host and the default device can both use, and that device's number.
pub fn allocate_managed(size: usize) -> Option<(usize, i32)> {
    let default = Thread::current().icvs().default_device;
    let Space::Device(device) = Space::of(super::DEFAULT, default)? else {
        return None;
    };
    let address = device.plugin()?.allocate_managed(size)?;
    device.gave_out_pointers.store(true, Relaxed);
    (address != 0).then_some((address, device.number))
}

/// # Safety
/// The arguments came from [`allocate_managed`], and the memory is not used again.
pub unsafe fn free_managed(address: usize, device: i32) {
    if let Some(Space::Device(device)) = Space::of(device, device)
        && let Some(gpu) = device.plugin()
    {
        // SAFETY: the caller's contract.
        unsafe { gpu.free_managed(address) }
    }
}

/// A copy or a fill that the program asked for.
pub enum Transfer {
    /// To the first space, from the second.
    Copy((Space, Space), Volume),
    Fill(Space, usize, u8, usize),
}

impl Transfer {
    pub fn bytes(spaces: (Space, Space), to: usize, from: usize, length: usize) -> Self {
        Self::Copy(spaces, Volume::contiguous(to, from, length))
    }

    /// `None` if the volume has no dimensions or a size overflows.
    pub fn volume(
        spaces: (Space, Space),
        to: Window,
        from: Window,
        extents: Vec<usize>,
        element_size: usize,
    ) -> Option<Self> {
        Volume::new(to, from, extents, element_size).map(|it| Self::Copy(spaces, it))
    }

    /// # Safety
    /// The memory is valid.
    pub unsafe fn perform(&self, caller: usize) -> Result {
        // SAFETY: the caller's contract.
        unsafe {
            match *self {
                Self::Copy(spaces, ref volume) => copy(spaces, volume, caller),
                Self::Fill(.., 0) => Ok(()),
                Self::Fill(Space::Host, address, value, length) => {
                    (address as *mut u8).write_bytes(value, length);
                    Ok(())
                }
                Self::Fill(Space::Device(on), device, value, length) => {
                    submit_all(on, caller, [(Command::Fill { device, value }, length)])
                }
            }
        }
    }

    /// For a transfer whose caller has long returned, and so cannot be told.
    ///
    /// # Safety
    /// As for [`Self::perform`].
    pub unsafe fn perform_or_stop(&self, caller: usize) {
        // SAFETY: the caller's contract.
        if let Err(error) = unsafe { self.perform(caller) } {
            let site = modules::describe(caller);
            diagnostic::fatal(format_args!("the copy at {site} failed: {error}"));
        }
    }
}

/// # Safety
/// The commands' memory is valid.
unsafe fn submit_all(
    device: &Device,
    caller: usize,
    commands: impl IntoIterator<Item = (Command, usize)>,
) -> Result {
    operate(device, caller, |operation| {
        // SAFETY: the caller's contract; whatever was submitted is waited for.
        let submit = |(command, length)| unsafe { operation.submit(command, length, true) };
        let submitted = commands.into_iter().try_for_each(submit);
        submitted.and(operation.wait())
    })
}

/// # Safety
/// The volume is valid in both spaces.
unsafe fn copy(spaces: (Space, Space), volume: &Volume, caller: usize) -> Result {
    let (device, command): (_, fn(usize, usize) -> Command) = match spaces {
        (Space::Host, Space::Host) => {
            for Row { to, from, length } in volume.rows() {
                // SAFETY: the caller's contract.
                unsafe { ptr::copy(from as *const u8, to as *mut u8, length) };
            }
            return Ok(());
        }
        (Space::Device(to), Space::Host) => (to, |device, host| Command::Upload { host, device }),
        (Space::Host, Space::Device(from)) => {
            (from, |host, device| Command::Download { host, device })
        }
        (Space::Device(to), Space::Device(from)) if to.number == from.number => {
            (to, |to, from| Command::Copy { to, from })
        }
        (Space::Device(to), Space::Device(from)) => {
            // SAFETY: the caller's contract.
            return (volume.rows()).try_for_each(|row| unsafe { relay(to, from, row, caller) });
        }
    };
    let commands = (volume.rows()).map(|row| (command(row.to, row.from), row.length));
    // SAFETY: the caller's contract.
    unsafe { submit_all(device, caller, commands) }
}

/// # Safety
/// The row is valid on both devices.
unsafe fn relay(to: &Device, from: &Device, row: Row, caller: usize) -> Result {
    let mut buffer = vec![0u8; row.length.min(RELAY_BYTES)];
    let host = buffer.as_mut_ptr() as usize;
    (0..row.length).step_by(RELAY_BYTES).try_for_each(|offset| {
        let length = (row.length - offset).min(RELAY_BYTES);
        let device = row.from + offset;
        // SAFETY: the caller's contract; the buffer has room for the piece.
        unsafe {
            submit_all(from, caller, [(Command::Download { host, device }, length)])?;
            let device = row.to + offset;
            submit_all(to, caller, [(Command::Upload { host, device }, length)])
        }
    })
}
