//! One device: its driver, its mapping table, its loaded images and its queues.

use std::any::Any;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use host_process::fork::{Mutex, PerProcess, Process};
use instr::Lane;

use super::claims::SharedTable;
use super::driver::{Command, Driver, Queue, Result};
use super::fork::Monitor;
use super::helper_threads::{HelperThreads, Job};
use super::image::Image;
use super::item::{Body, POINTER_SIZE};
use super::plugin;
use crate::ompt::target;

/// A queue, and its lane if it has been used while recording.
pub struct Channel {
    pub queue: Box<dyn Queue>,
    /// With the process that opened it, since a forked child must leave it alone.
    pub lane: Option<(Process, Lane)>,
}

#[derive(Default)]
struct Channels {
    idle: Vec<Channel>,
    in_use: usize,
}

pub struct Device {
    pub number: i32,
    pub driver: &'static dyn Driver,
    pub table: SharedTable,
    /// The program holds addresses on this device, which any region might use.
    pub gave_out_pointers: AtomicBool,
    /// A construct has named it, so hybrid scheduling no longer borrows it for other devices.
    is_named: AtomicBool,
    found_in: Process,
    helper_threads: PerProcess<HelperThreads>,
    channels: Mutex<Channels>,
    /// The program is ending. Set under the lock of `channels`.
    is_closed: AtomicBool,
    images: Monitor<Vec<Image>>,
    /// The driver's generation that `images` is up to date with. Stored under their lock.
    generation: AtomicU64,
}

impl Device {
    pub fn new(number: i32, driver: &'static dyn Driver) -> Self {
        Self {
            number,
            driver,
            table: SharedTable::new(driver.survives_fork()),
            gave_out_pointers: AtomicBool::new(false),
            is_named: AtomicBool::new(false),
            found_in: Process::current(),
            helper_threads: PerProcess::new(),
            channels: Mutex::new(Channels::default()),
            is_closed: AtomicBool::new(false),
            images: Monitor::new(Vec::new(), driver.survives_fork()),
            generation: AtomicU64::new(0),
        }
    }

    /// The driver may have to open the device to tell.
    pub fn uid(&self) -> Option<&'static CStr> {
        self.check_process().ok().map(|()| self.driver.uid())
    }

    pub fn plugin(&self) -> Option<&'static plugin::Gpu> {
        (self.driver as &dyn Any).downcast_ref()
    }

    /// Comes before any use of the table, the images or the driver's state.
    pub fn check_process(&self) -> Result {
        if self.is_closed() {
            return Err("the program is ending".to_owned());
        }
        if self.found_in.is_current() || self.driver.survives_fork() {
            return Ok(());
        }
        Err("a forked child cannot use a GPU that its parent has found".to_owned())
    }

    /// Later exit handlers and destructors find no device, as on libgomp, since the vendor's library
    /// is ending too. Gives whether the driver is this process's, and idle.
    pub fn withdraw(&self) -> bool {
        let (channels, was_usable) = (self.channels.lock(), self.check_process().is_ok());
        self.is_closed.store(true, Ordering::Relaxed);
        was_usable && channels.in_use == 0
    }

    pub fn close(&self) {
        if self.withdraw() {
            self.driver.close();
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub fn note_named(&self) {
        if !self.is_named() {
            self.is_named.store(true, Ordering::SeqCst);
        }
    }

    pub fn is_named(&self) -> bool {
        self.is_named.load(Ordering::SeqCst)
    }

    /// Runs `job` on a thread that may wait for this device.
    pub fn run_on_helper(&'static self, job: Job) {
        self.helper_threads
            .get()
            .post(self.driver.concurrency(), job);
    }

    pub fn take_channel(&self) -> Result<Channel> {
        let mut channels = self.channels.lock();
        self.check_process()?;
        channels.in_use += 1;
        let idle = channels.idle.pop();
        drop(channels);
        match idle {
            Some(channel) => Ok(channel),
            None => Ok(Channel {
                queue: self.driver.open_queue()?,
                lane: None,
            }),
        }
    }

    pub fn return_channel(&self, channel: Channel) {
        let mut channels = self.channels.lock();
        channels.in_use -= 1;
        channels.idle.push(channel);
    }

    /// Catches up with the libraries that were loaded and unloaded.
    pub fn load_images(&self) -> Result {
        self.check_process()?;
        let generation = self.driver.image_generation();
        if self.generation.load(Ordering::Acquire) == generation {
            return Ok(());
        }
        let mut loaded = self.images.lock();
        let current = self.driver.images();
        let is_in = |list: &[Image], image: &Image| list.iter().any(|it| it.id == image.id);
        for image in loaded.extract_if(.., |image| !is_in(&current, image)) {
            self.unload(&image);
        }
        for image in current {
            if is_in(&loaded, &image) {
                continue;
            }
            let addresses = self.driver.load(&image)?;
            target::use_device(self.number, self.driver.name());
            target::load_image(self.number, image.id);
            if self.driver.shares_memory() {
                self.link_to_host(&image, &addresses)?;
            } else {
                let table = &mut self.table.lock().table;
                for (&variable, address) in image.variables.iter().zip(addresses) {
                    table.add_variable(variable, address);
                }
            }
            loaded.push(image);
        }
        self.generation.store(generation, Ordering::Release);
        Ok(())
    }

    /// Aims the device's pointer for each `link` variable at the variable itself.
    fn link_to_host(&self, image: &Image, addresses: &[usize]) -> Result {
        let mut channel = self.take_channel()?;
        for (variable, &device) in image.variables.iter().zip(addresses) {
            if variable.is_link() {
                let host = &raw const variable.host as usize;
                // SAFETY: both sides hold a pointer, and the copy is waited for.
                unsafe { (channel.queue).submit(Command::Upload { host, device }, POINTER_SIZE)? };
            }
        }
        channel.queue.wait()?;
        self.return_channel(channel);
        Ok(())
    }

    /// For a GPU, whose driver needs the image's module until then.
    pub fn unload_image(&self, id: u64) {
        if !self.driver.survives_fork() && self.check_process().is_ok() {
            let mut loaded = self.images.lock();
            (loaded.extract_if(.., |image| image.id == id)).for_each(|image| self.unload(&image));
        }
    }

    fn unload(&self, image: &Image) {
        for &variable in &image.variables {
            self.table.lock().table.remove_variable(variable);
        }
        target::unload_image(self.number, image.id);
        self.driver.unload(image);
    }

    /// Whether `body` may depend on state that only this device has.
    pub fn has_state_for(&self, body: Body) -> bool {
        let is_tied = |image: &Image| {
            !image.variables.is_empty() && image.functions.contains(&(body as usize))
        };
        self.driver.shares_memory()
            || self.gave_out_pointers.load(Ordering::Relaxed)
            || self.images.lock().iter().any(is_tied)
    }
}
