//! Copies and launches through a plugin, each of which is over when its call returns.

use std::cell::Cell;
use std::time::{Duration, Instant};

use host_process::lock;

use super::{Gpu, check, images};
use crate::device::driver::{Arrived, Command, Driver, Launch, Queue, Result};
use crate::device::icvs::DeviceIcvs;
use crate::device::item::{Body, Limits};

/// Before GCC 16 a plugin cannot fill memory, so it is sent pieces of this size.
const FILL_BYTES: usize = 1 << 20;

thread_local! {
    static RUNNING: Cell<Option<Body>> = const { Cell::new(None) };
}

/// The region whose kernel the calling thread is waiting for.
pub fn running_region() -> Option<Body> {
    RUNNING.get()
}

pub struct Synchronous(&'static Gpu);

impl Synchronous {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self(gpu)
    }
}

/// As GCC lists them: a name with a flag that says that its value follows, and 0 at the end.
fn launch_arguments(Limits { teams, threads }: Limits) -> [isize; 5] {
    [0x180, teams as isize, 0x280, threads as isize, 0]
}

impl Queue for Synchronous {
    unsafe fn submit(&mut self, command: Command, length: usize) -> Result {
        if matches!(command, Command::Copy { .. } | Command::Fill { .. }) {
            images::attach(self.0)?;
        }
        let (plugin, gpu, _entered) = (self.0.plugin, self.0.ordinal, self.0.enter()?);
        // SAFETY: the caller's contract.
        let is_done = unsafe {
            match command {
                Command::Upload { host, device } => (plugin.host2dev)(gpu, device, host, length),
                Command::Download { host, device } => (plugin.dev2host)(gpu, host, device, length),
                Command::Copy { to, from } => (plugin.dev2dev)(gpu, to, from, length),
                Command::Fill { device, value } => match plugin.memset {
                    Some(fill) => fill(gpu, device, value.into(), length),
                    None => {
                        let bytes = vec![value; length.min(FILL_BYTES)];
                        (0..length).step_by(FILL_BYTES).all(|offset| {
                            let length = (length - offset).min(FILL_BYTES);
                            (plugin.host2dev)(gpu, device + offset, bytes.as_ptr().addr(), length)
                        })
                    }
                },
            }
        };
        check(is_done, "copy the data")
    }

    fn wait(&mut self) -> Result {
        Ok(())
    }

    /// The plugin has no clock on the device, so the kernel's time includes its launch.
    unsafe fn run(&mut self, launch: &Launch, arrived: Arrived) -> Result<Duration> {
        if let Some(arrived) = arrived {
            arrived();
        }
        let gpu = self.0;
        let kernel = lock(&gpu.kernels).for_body(launch.body);
        let kernel = kernel.ok_or("its library was unloaded")?;
        // Otherwise this thread has just sent the arguments.
        if launch.arguments == 0 || gpu.shares_memory() {
            images::attach(gpu)?;
        }
        let limits = DeviceIcvs::complete(launch.limits, kernel.icvs, self)?;
        let limits = launch_arguments(limits);
        let _turn = lock(&gpu.kernel_turn);
        let (outer, start) = (RUNNING.replace(Some(launch.body)), Instant::now());
        // SAFETY: the caller's contract. A failure ends the program from within the call.
        unsafe {
            (gpu.plugin.run)(
                gpu.ordinal,
                kernel.handle,
                launch.arguments,
                limits.as_ptr(),
            )
        };
        RUNNING.set(outer);
        Ok(start.elapsed())
    }
}

impl Gpu {
    /// The host version of the `device(ancestor: 1)` region that the device calls `address`.
    pub fn reverse_body(&self, address: usize) -> Option<usize> {
        lock(&self.kernels).reverse_body(address)
    }

    /// Copies while a kernel waits for the host, on the `queue` that the plugin has lent, if any.
    /// It takes no turn, since the thread that has it may be waiting for that kernel.
    ///
    /// # Safety
    /// The command is an upload or a download, and `length` bytes are valid at both ends.
    pub unsafe fn copy_beside_kernel(
        &self,
        command: Command,
        length: usize,
        queue: usize,
    ) -> Result {
        let plugin = self.plugin;
        let (to, from, at_once, queued) = match command {
            Command::Upload { host, device } => {
                (device, host, plugin.host2dev, plugin.openacc_async_host2dev)
            }
            Command::Download { host, device } => {
                (host, device, plugin.dev2host, plugin.openacc_async_dev2host)
            }
            _ => unreachable!("the caller's contract"),
        };
        // SAFETY: the caller's contract.
        let is_done = unsafe {
            match (length, queue) {
                (0, _) => true,
                (_, 0) => at_once(self.ordinal, to, from, length),
                _ => {
                    queued(self.ordinal, to, from, length, queue)
                        && (plugin.openacc_async_synchronize)(queue)
                }
            }
        };
        check(is_done, "copy the data")
    }
}
