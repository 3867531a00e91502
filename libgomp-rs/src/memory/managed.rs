//! Memory that a GPU can use too, for `ompx_gnu_managed_mem_alloc`. The devices lend it.

use std::ptr::NonNull;

use host_process::fork::Inherited;

pub struct Lender {
    /// Gives an address and a device's number.
    pub allocate: fn(usize) -> Option<(usize, i32)>,
    pub free: unsafe fn(usize, i32),
}

pub static LENDER: Inherited<Lender> = Inherited::new();

/// With the number of the device that it came from.
pub(super) fn take(length: usize, zeroed: bool) -> Option<(NonNull<u8>, u16)> {
    let (address, device) = (LENDER.get()?.allocate)(length)?;
    let base = NonNull::new(address as *mut u8)?;
    if zeroed {
        // SAFETY: the memory has that length, and the host can use it.
        unsafe { base.write_bytes(0, length) };
    }
    Some((base, device as u16))
}

/// # Safety
/// The arguments came from [`take`], and the memory is not used again.
pub(super) unsafe fn release(base: NonNull<u8>, device: u16) {
    // SAFETY: the caller's contract.
    (LENDER.get()).inspect(|it| unsafe { (it.free)(base.addr().get(), device.into()) });
}
