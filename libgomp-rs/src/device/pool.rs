//! Keeps freed device memory for reuse: the driver's own free may wait for the whole device.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

/// The size that is allocated for a request, which is at most an eighth more, or 512 bytes.
pub fn class(size: usize) -> usize {
    let step = ((1 << size.max(1).ilog2()) / 8).max(512);
    size.checked_next_multiple_of(step).unwrap_or(size)
}

pub struct Pool {
    /// By class. No list is empty.
    spare: BTreeMap<usize, Vec<usize>>,
    spare_bytes: usize,
    most_bytes: usize,
    /// Blocks in use that are smaller than their class, since memory was short.
    excluded: FxHashSet<usize>,
}

impl Pool {
    pub fn new(most_bytes: usize) -> Self {
        Self {
            spare: BTreeMap::new(),
            spare_bytes: 0,
            most_bytes,
            excluded: FxHashSet::default(),
        }
    }

    pub fn take(&mut self, class: usize) -> Option<usize> {
        let blocks = self.spare.get_mut(&class)?;
        let address = blocks.pop();
        if blocks.is_empty() {
            self.spare.remove(&class);
        }
        self.spare_bytes -= class;
        address
    }

    pub fn exclude(&mut self, address: usize) {
        self.excluded.insert(address);
    }

    /// Gives the blocks that must go back to the driver. The largest of the older ones go first.
    pub fn put(&mut self, address: usize, class: usize) -> Vec<usize> {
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

    pub fn drain(&mut self) -> Vec<usize> {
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
        let mut pool = Pool::new(2048);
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
