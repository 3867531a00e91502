//! Copies between sub-volumes of arrays, for `omp_target_memcpy_rect`.

use std::ptr;

/// Where a sub-volume lies in a row-major array. Both slices count elements, outermost first.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub base: *mut u8,
    pub offsets: &'a [usize],
    pub dimensions: &'a [usize],
}

impl Window<'_> {
    /// The byte offset of the window's element at `index`; `None` if that overflows.
    fn offset_of(&self, index: &[usize], element_size: usize) -> Option<usize> {
        let mut axes = self.dimensions.iter().zip(self.offsets).zip(index);
        let elements = axes.try_fold(0usize, |outer, ((&dimension, &offset), &step)| {
            (outer.checked_mul(dimension)?.checked_add(offset)?).checked_add(step)
        });
        elements?.checked_mul(element_size)
    }
}

/// Copies `volume` elements, row by row. `None` if it has no dimensions or a size overflows.
///
/// # Safety
/// Both windows have as many dimensions as `volume`, and that volume is valid memory in each.
pub unsafe fn copy_volume(
    to: Window,
    from: Window,
    volume: &[usize],
    element_size: usize,
) -> Option<()> {
    let (&row, outer) = volume.split_last()?;
    let row_bytes = row.checked_mul(element_size)?;
    if row_bytes == 0 || outer.contains(&0) {
        return Some(());
    }
    let mut index = vec![0; volume.len()];
    loop {
        let target = to.offset_of(&index, element_size)?;
        let source = from.offset_of(&index, element_size)?;
        // SAFETY: the caller's contract; the row at `index` is inside the volume.
        unsafe { ptr::copy(from.base.add(source), to.base.add(target), row_bytes) };
        let has_more = |&axis: &usize| index[axis] + 1 < outer[axis];
        let Some(axis) = (0..outer.len()).rev().find(has_more) else {
            return Some(());
        };
        index[axis] += 1;
        index[axis + 1..].fill(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volume_moves_between_arrays_of_different_shapes() {
        let mut source: Vec<u16> = (0..3 * 4 * 5).collect();
        let mut target = [0u16; 2 * 2 * 3];
        let from = Window {
            base: source.as_mut_ptr().cast(),
            offsets: &[1, 2, 3],
            dimensions: &[3, 4, 5],
        };
        let to = Window {
            base: target.as_mut_ptr().cast(),
            offsets: &[0, 0, 1],
            dimensions: &[2, 2, 3],
        };
        // SAFETY: the first volume fits both arrays, and the others are never touched.
        unsafe {
            assert_eq!(copy_volume(to, from, &[2, 2, 2], 2), Some(()));
            assert_eq!(copy_volume(to, from, &[0, 9, 9], 2), Some(()));
            assert_eq!(copy_volume(to, from, &[1, 1, usize::MAX], 2), None);
        }
        assert_eq!(target, [0, 33, 34, 0, 38, 39, 0, 53, 54, 0, 58, 59]);
    }
}
