//! Small pinned blocks, which share pages: a process may lock only a few megabytes.
//!
//! Pages are kept once pinned, so the arena's size is that of its peak use in each class.

use std::ptr::NonNull;

use host_process::fork::{Guard, Mutex};

use super::pages;
use crate::settings::allocator::Traits;

/// The longest block served here. Longer ones waste little of their own pages.
pub const LONGEST: usize = 2048;
const CLASSES: usize = LONGEST.ilog2() as usize + 1;

/// Holds addresses, whose provenance is exposed.
struct Arena {
    /// What is left of the newest page.
    unused: std::ops::Range<usize>,
    /// The released blocks of `1 << index` bytes.
    released: [Vec<usize>; CLASSES],
}

fn arena() -> Guard<'static, Arena> {
    static ARENA: Mutex<Arena> = Mutex::new(Arena {
        unused: 0..0,
        released: [const { Vec::new() }; CLASSES],
    });
    ARENA.lock()
}

fn class(length: usize) -> usize {
    length.next_power_of_two().ilog2() as usize
}

/// A zeroed block, aligned as `malloc`'s are. `length` lies between that alignment and [`LONGEST`].
pub fn take(length: usize) -> Option<NonNull<u8>> {
    let address = arena().take(class(length))?;
    // The sanitizer does not see the lock that orders the block's last user, or its page's maker.
    host_process::sanitizer::forget_accesses(address..address + length);
    let block = NonNull::new(std::ptr::with_exposed_provenance_mut::<u8>(address))?;
    // SAFETY: the block has at least `length` bytes, and is now the caller's alone.
    unsafe { block.write_bytes(0, length) };
    Some(block)
}

/// # Safety
/// `block` came from [`take`] with this `length`, and is not used again.
pub unsafe fn release(block: NonNull<u8>, length: usize) {
    arena().released[class(length)].push(block.addr().get());
}

impl Arena {
    fn take(&mut self, class: usize) -> Option<usize> {
        if let Some(address) = self.released[class].pop() {
            return Some(address);
        }
        if self.unused.len() < 1 << class {
            let traits = Traits {
                pinned: true,
                ..Traits::DEFAULT
            };
            let page = pages::map(host_process::page_size(), &traits)?
                .expose_provenance()
                .get();
            self.unused = page..page + host_process::page_size();
        }
        let address = self.unused.start;
        self.unused.start += 1 << class;
        Some(address)
    }
}
