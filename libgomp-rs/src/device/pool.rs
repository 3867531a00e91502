//! Keeps freed device memory for reuse: the driver's own free may wait for the whole device.

use std::collections::BTreeMap;
use std::sync::Mutex;

use host_process::lock;
use rustc_hash::FxHashSet;

use super::driver::{self, Result};

/// The device's own allocator.
pub trait Source {
    /// `None` if there is no room.
    fn allocate_new(&self, size: usize) -> Result<Option<usize>>;
    /// # Safety
    /// `address` came from [`Self::allocate_new`], and is not used again.
    unsafe fn give_back(&self, address: usize);
}

pub struct Pool {
    spare: Mutex<Spare>,
    most_bytes: usize,
}

impl Pool {
    pub fn new(most_bytes: usize) -> Self {
        let spare = Mutex::new(Spare::new(most_bytes));
        Self { spare, most_bytes }
    }

    /// A block that is too large to keep is not rounded up.
    fn class(&self, size: usize) -> usize {
        if size > self.most_bytes {
            size
        } else {
            class(size)
        }
    }

    pub fn allocate(&self, source: &impl Source, size: usize) -> Result<usize> {
        let class = self.class(size);
        if let Some(address) = lock(&self.spare).take(class) {
            return Ok(address);
        }
        if let Some(address) = source.allocate_new(class)? {
            return Ok(address);
        }
        let spare = lock(&self.spare).drain();
        if spare.is_empty() && class == size {
            return Err(driver::out_of_memory(size));
        }
        // SAFETY: nothing uses a spare block.
        (spare.into_iter()).for_each(|it| unsafe { source.give_back(it) });
        let address = source.allocate_new(size)?;
        let address = address.ok_or_else(|| driver::out_of_memory(size))?;
        lock(&self.spare).exclude(address);
        Ok(address)
    }

    /// # Safety
    /// The arguments are those of an allocation that nothing uses any more.
    pub unsafe fn free(&self, source: &impl Source, address: usize, size: usize) {
        let excess = lock(&self.spare).put(address, self.class(size));
        // SAFETY: the caller's contract, and nothing uses a spare block.
        (excess.into_iter()).for_each(|it| unsafe { source.give_back(it) });
    }
}

/// The size that is allocated for a request, which is at most an eighth more, or 512 bytes.
fn class(size: usize) -> usize {
    let step = ((1 << size.max(1).ilog2()) / 8).max(512);
    size.checked_next_multiple_of(step).unwrap_or(size)
}

struct Spare {
    /// By class. No list is empty.
    spare: BTreeMap<usize, Vec<usize>>,
    spare_bytes: usize,
    most_bytes: usize,
    /// Blocks in use that are smaller than their class, since memory was short.
    excluded: FxHashSet<usize>,
}

impl Spare {
    fn new(most_bytes: usize) -> Self {
        Self {
            spare: BTreeMap::new(),
            spare_bytes: 0,
            most_bytes,
            excluded: FxHashSet::default(),
        }
    }

    fn take(&mut self, class: usize) -> Option<usize> {
        let blocks = self.spare.get_mut(&class)?;
        let address = blocks.pop();
        if blocks.is_empty() {
            self.spare.remove(&class);
        }
        self.spare_bytes -= class;
        address
    }

    fn exclude(&mut self, address: usize) {
        self.excluded.insert(address);
    }

    /// Gives the blocks that must go back to the driver. The largest of the older ones go first.
    fn put(&mut self, address: usize, class: usize) -> Vec<usize> {
        if self.excluded.remove(&address) || class > self.most_bytes {
            return vec![address];
        }
        let mut excess = Vec::new();
        while self.spare_bytes + class > self.most_bytes
            && let Some((&largest, _)) = self.spare.last_key_value()
        {
            excess.extend(self.take(largest));
        }
        self.spare.entry(class).or_default().push(address);
        self.spare_bytes += class;
        excess
    }

    fn drain(&mut self) -> Vec<usize> {
        self.spare_bytes = 0;
        let spare = std::mem::take(&mut self.spare);
        spare.into_values().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_wastes_little() {
        for size in [1, 511, 513, 4097, 1 << 20, (1 << 30) + 1, usize::MAX] {
            assert!(class(size) - size <= (size / 8).max(511), "{size}");
        }
    }

    #[test]
    fn the_pool_reuses_blocks_and_keeps_to_its_limit() {
        let mut pool = Spare::new(2048);
        assert_eq!(pool.put(1, 1024), []);
        assert_eq!(pool.put(2, 512), []);
        assert_eq!(pool.put(3, 4096), [3]);
        assert_eq!(pool.put(4, 1024), [1]);
        pool.exclude(5);
        assert_eq!(pool.put(5, 512), [5]);
        assert_eq!([512, 512].map(|it| pool.take(it)), [Some(2), None]);
        assert_eq!(pool.drain(), [4]);
    }
}
