//! The memory of the host and the devices, as the `omp_target_*` routines see it.

use std::ptr;

use crate::diagnostic;

#[derive(Clone, Copy)]
pub enum Space {
    Host,
}

impl Space {
    /// `None` for a device that is missing.
    pub fn of(device: i32, default_device: i32) -> Option<Self> {
        super::is_host(device, default_device).then_some(Self::Host)
    }

    pub fn is_host(self) -> bool {
        matches!(self, Self::Host)
    }

    /// 0 if there is no room.
    pub fn allocate(self, size: usize, _caller: usize) -> usize {
        // SAFETY: `malloc` has no preconditions.
        unsafe { libc::malloc(size) as usize }
    }

    /// # Safety
    /// `address` is 0, or came from [`Self::allocate`].
    pub unsafe fn free(self, address: usize) {
        // SAFETY: the caller's contract.
        unsafe { libc::free(address as *mut _) }
    }

    pub fn is_present(self, _host: usize) -> bool {
        true
    }

    pub fn mapped_pointer(self, host: usize) -> usize {
        host
    }

    pub fn associate(self, _host: usize, _address: usize, _size: usize) -> bool {
        false
    }

    pub fn disassociate(self, _host: usize) -> bool {
        false
    }
}

use super::volume::Volume;
pub use super::volume::Window;

/// A copy or a fill that the program asked for.
pub enum Transfer {
    Copy(Volume),
    Fill(usize, u8, usize),
}

impl Transfer {
    pub fn bytes(_: (Space, Space), to: usize, from: usize, length: usize) -> Self {
        Self::Copy(Volume::contiguous(to, from, length))
    }

    /// `None` if the volume has no dimensions or a size overflows.
    pub fn volume(
        _: (Space, Space),
        to: Window,
        from: Window,
        extents: Vec<usize>,
        element_size: usize,
    ) -> Option<Self> {
        Volume::new(to, from, extents, element_size).map(Self::Copy)
    }

    pub fn fill(_: Space, address: usize, value: u8, length: usize) -> Self {
        Self::Fill(address, value, length)
    }

    /// # Safety
    /// The memory is valid.
    pub unsafe fn perform(&self, _caller: usize) -> bool {
        // SAFETY: the caller's contract.
        unsafe {
            match self {
                Self::Copy(volume) => volume.rows().for_each(|row| {
                    ptr::copy(row.from as *const u8, row.to as *mut u8, row.length);
                }),
                &Self::Fill(address, value, length) => {
                    (address as *mut u8).write_bytes(value, length)
                }
            }
        }
        true
    }

    /// For a transfer whose caller has long returned.
    ///
    /// # Safety
    /// As for [`Self::perform`].
    pub unsafe fn perform_or_stop(&self, caller: usize) {
        // SAFETY: the caller's contract.
        if !unsafe { self.perform(caller) } {
            diagnostic::fatal("an asynchronous copy failed");
        }
    }
}
