//! What a kind of device provides. Everything else about devices is common to all kinds.

use std::any::Any;
use std::ffi::CStr;
use std::time::Duration;

use super::image::{self, Code, Image, Target};
use super::item::{Body, Limits};

/// The error is the end of a sentence for the user.
pub type Result<T = ()> = std::result::Result<T, String>;

/// Every allocation is aligned to this.
pub const ALIGNMENT: usize = 256;

/// One device.
pub trait Driver: Any + Send + Sync {
    fn name(&self) -> &str;
    fn uid(&self) -> &CStr;
    /// How many `nowait` regions are worth having under way at once.
    fn concurrency(&self) -> usize;
    /// Whether a child of `fork` can go on using the device.
    fn survives_fork(&self) -> bool;
    /// Whether kernels use the host's memory, so that nothing is mapped.
    fn shares_memory(&self) -> bool;
    /// Whether a `target nowait` outside any parallel region lets its thread go on.
    fn defers_outside_regions(&self) -> bool {
        true
    }
    /// Whether one thread may have several regions under way.
    fn may_overlap_regions(&self) -> bool {
        true
    }

    /// Changes whenever [`Self::images`] may.
    fn image_generation(&self) -> u64 {
        image::generation()
    }
    /// The parts of the program that have something for this device.
    fn images(&self) -> Vec<Image> {
        let mut images = image::registered();
        images.retain(|image| self.accepts(image).is_ok());
        images
    }
    fn accepts(&self, image: &Image) -> Result;
    /// Gives the device address of each of the image's variables.
    fn load(&self, image: &Image) -> Result<Vec<usize>>;
    fn unload(&self, image: &Image);
    fn can_run(&self, body: Body) -> bool;

    /// `size` is not 0.
    fn allocate(&self, size: usize) -> Result<usize>;
    /// # Safety
    /// The arguments are those of an allocation that nothing uses any more.
    unsafe fn free(&self, address: usize, size: usize);

    fn open_queue(&'static self) -> Result<Box<dyn Queue>>;
    /// Runs the images' destructors as the program ends. Nothing is under way, and nothing follows.
    fn close(&self);
}

pub const OTHER_LISTS: &str = "the device code lists other regions or variables than the host code";

/// The image's code, if it is for `target` and asks for no more than `gpu` was set up with.
pub fn code_for(gpu: &dyn Driver, target: Target, image: &Image) -> Result<Code> {
    let code = image.code_for(target);
    let code =
        code.ok_or_else(|| format!("it was not built with -foffload={}", target.triplet()))?;
    match code.requirements.shares_memory() && !gpu.shares_memory() {
        true => Err("it `requires` shared memory, which the device does not have".to_owned()),
        false => Ok(code),
    }
}

/// One copy or fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Upload { host: usize, device: usize },
    Download { host: usize, device: usize },
    Copy { to: usize, from: usize },
    Fill { device: usize, value: u8 },
}

pub struct Launch {
    pub body: Body,
    /// The device address of the body's argument array.
    pub arguments: usize,
    pub limits: Limits,
    pub waiting: Waiting,
    /// Whether the kernel's time is wanted.
    pub timed: bool,
}

/// How a thread waits for a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// It has nothing else to do, so it wants the least delay.
    Spinning,
    /// Its core has other work.
    Sleeping,
}

/// Given if others may be waiting for the commands that precede a kernel.
pub type Arrived<'a> = Option<&'a mut dyn FnMut()>;

/// Work that a device does in order. Different queues overlap.
pub trait Queue: Send {
    /// # Safety
    /// `length` bytes, not 0, are valid at both ends until [`Self::wait`] or [`Self::run`] returns.
    unsafe fn submit(&mut self, command: Command, length: usize) -> Result;

    fn wait(&mut self) -> Result;

    /// Runs a kernel to its end, and gives its time if that was asked for. Calls `arrived` as soon
    /// as the commands before it are done, without waiting for the kernel.
    ///
    /// # Safety
    /// The arguments are those that the body expects.
    unsafe fn run(&mut self, launch: &Launch, arrived: Arrived) -> Result<Duration>;
}

/// Device memory, which is freed when the value is dropped.
pub struct Block {
    driver: &'static dyn Driver,
    base: usize,
    size: usize,
    start: usize,
}

impl Block {
    pub fn new(driver: &'static dyn Driver, size: usize, align: usize) -> Result<Self> {
        let size = size.max(1).saturating_add(align.saturating_sub(ALIGNMENT));
        let base = driver.allocate(size)?;
        Ok(Self {
            driver,
            base,
            size,
            start: base.next_multiple_of(align),
        })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn end(&self) -> usize {
        self.base + self.size
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: whatever queues work on a block holds it until that work is done.
        // Only a failure of the device cuts that short, and then the program ends.
        let free = || unsafe { self.driver.free(self.base, self.size) };
        crate::ompt::target::delete(self.start, self.size, free);
    }
}

pub fn out_of_memory(size: usize) -> String {
    format!("the device has no room for {size} bytes")
}
