//! A queue on a GPU.

use std::ffi::c_uint;
use std::ptr;
use std::time::Duration;

use host_process::lock;

use super::Gpu;
use super::api::{self, Handle, ask, call};
use super::kernel::{Grid, Kernel, WARP_SIZE};
use super::stacks::STACK_BYTES;
use crate::device::driver::{Arrived, Block, Command, Launch, Queue, Result, Waiting};
use crate::device::icvs::DeviceIcvs;

/// It is reused for as long as the process lives.
pub struct Stream {
    gpu: &'static Gpu,
    stream: Handle,
    arrived: Handle,
    started: Handle,
    ended: Handle,
    /// Lets a thread sleep until the kernel has ended.
    alarm: Handle,
}

impl Stream {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        gpu.enter()?;
        // SAFETY: the call writes one handle.
        let event = |flags: c_uint| unsafe { ask!(gpu.api, cuEventCreate(flags)) };
        Ok(Self {
            gpu,
            // SAFETY: the call writes one handle.
            stream: unsafe { ask!(gpu.api, cuStreamCreate(api::STREAM_DEFAULT))? },
            arrived: event(api::EVENT_UNTIMED)?,
            started: event(0)?,
            ended: event(0)?,
            alarm: event(api::EVENT_UNTIMED | api::EVENT_BLOCKING)?,
        })
    }

    fn mark(&self, event: Handle) -> Result {
        // SAFETY: both handles belong to the current context.
        unsafe { call!(self.gpu.api, cuEventRecord(event, self.stream)) }
    }

    fn wait_for(&self, event: Handle) -> Result {
        // SAFETY: the handle is an event.
        unsafe { call!(self.gpu.api, cuEventSynchronize(event)) }
    }

    /// # Safety
    /// `parameters` are the kernel's arguments, its stacks and their size.
    unsafe fn launch(&self, kernel: &Kernel, grid: &Grid, mut parameters: [usize; 3]) -> Result {
        let mut pointers = parameters.each_mut().map(ptr::from_mut);
        let (parameters, extra) = (pointers.as_mut_ptr(), ptr::null_mut());
        let (&Grid { teams, warps, .. }, stream) = (grid, self.stream);
        let (function, shared) = (kernel.function, kernel.shared_bytes);
        // SAFETY: the caller's contract. The call copies the parameters.
        unsafe {
            call!(
                self.gpu.api,
                cuLaunchKernel(
                    function, teams, 1, 1, WARP_SIZE, warps, 1, shared, stream, parameters, extra
                )
            )
        }
    }

    fn finish(&self, launch: &Launch) -> Result<Duration> {
        let api = self.gpu.api;
        if launch.timed {
            self.mark(self.ended)?;
        }
        match launch.waiting {
            // SAFETY: the handle is a stream.
            Waiting::Spinning => unsafe { call!(api, cuStreamSynchronize(self.stream)) },
            Waiting::Sleeping => (self.mark(self.alarm)).and_then(|()| self.wait_for(self.alarm)),
        }?;
        if !launch.timed {
            return Ok(Duration::ZERO);
        }
        // SAFETY: both events have happened, and the call writes one number.
        let milliseconds: f32 = unsafe { ask!(api, cuEventElapsedTime(self.started, self.ended))? };
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Queue for Stream {
    unsafe fn submit(&mut self, command: Command, length: usize) -> Result {
        self.gpu.enter()?;
        let (api, stream) = (self.gpu.api, self.stream);
        // SAFETY: the caller's contract.
        unsafe {
            match command {
                Command::Upload { host, device } => {
                    call!(api, cuMemcpyHtoDAsync_v2(device, host, length, stream))
                }
                Command::Download { host, device } => {
                    call!(api, cuMemcpyDtoHAsync_v2(host, device, length, stream))
                }
                Command::Copy { to, from } => {
                    call!(api, cuMemcpyDtoDAsync_v2(to, from, length, stream))
                }
                Command::Fill { device, value } => {
                    call!(api, cuMemsetD8Async(device, value, length, stream))
                }
            }
        }
    }

    fn wait(&mut self) -> Result {
        self.gpu.enter()?;
        // SAFETY: the handle is a stream.
        unsafe { call!(self.gpu.api, cuStreamSynchronize(self.stream)) }
    }

    unsafe fn run(&mut self, launch: &Launch, arrived: Arrived) -> Result<Duration> {
        let kernel = lock(&self.gpu.kernels)
            .get(&(launch.body as usize))
            .cloned();
        let kernel = kernel.ok_or("its library was unloaded")?;
        let grid = kernel.grid(DeviceIcvs::complete(launch.limits, kernel.icvs, self)?);
        let gpu = self.gpu;
        gpu.enter()?;
        let _admitted = kernel.admission.enter(grid.shape);
        let size = grid.teams as usize * grid.warps as usize * STACK_BYTES;
        let allocate = || {
            let roomy = Block::new(gpu, size.max(gpu.least_stack_bytes), 1);
            roomy.or_else(|_| Block::new(gpu, size, 1))
        };
        let stacks = gpu.stacks.borrow(size, allocate)?;
        if arrived.is_some() {
            self.mark(self.arrived)?;
        }
        if launch.timed {
            self.mark(self.started)?;
        }
        let parameters = [launch.arguments, stacks.start, STACK_BYTES];
        // SAFETY: the caller's contract; the stacks are kept until the kernel has ended.
        unsafe { self.launch(&kernel, &grid, parameters)? };
        if let Some(arrived) = arrived {
            self.wait_for(self.arrived)?;
            arrived();
        }
        self.finish(launch)
    }
}
