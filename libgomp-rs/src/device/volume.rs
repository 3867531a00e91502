//! Sub-volumes of arrays, cut into contiguous rows for `omp_target_memcpy_rect`.

/// Where a sub-volume lies in a row-major array. Both lists count elements, outermost first.
pub struct Window {
    pub base: usize,
    pub offsets: Vec<usize>,
    pub dimensions: Vec<usize>,
}

impl Window {
    /// The address of the window's element at `index`; `None` if that overflows.
    fn address_of(&self, index: &[usize], element_size: usize) -> Option<usize> {
        let mut axes = self.dimensions.iter().zip(&self.offsets).zip(index);
        let elements = axes.try_fold(0usize, |outer, ((&dimension, &offset), &step)| {
            (outer.checked_mul(dimension)?.checked_add(offset)?).checked_add(step)
        });
        elements?.checked_mul(element_size)?.checked_add(self.base)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub to: usize,
    pub from: usize,
    pub length: usize,
}

/// What one call copies. No address in it overflows.
pub struct Volume {
    to: Window,
    from: Window,
    extents: Vec<usize>,
    element_size: usize,
}

impl Volume {
    pub fn contiguous(to: usize, from: usize, length: usize) -> Self {
        let window = |base| Window {
            base,
            offsets: vec![0],
            dimensions: vec![length],
        };
        Self {
            to: window(to),
            from: window(from),
            extents: vec![length],
            element_size: 1,
        }
    }

    /// `None` if there are no dimensions or a size overflows.
    pub fn new(to: Window, from: Window, extents: Vec<usize>, element_size: usize) -> Option<Self> {
        extents.last()?.checked_mul(element_size)?;
        let last: Vec<_> = extents.iter().map(|it| it.saturating_sub(1)).collect();
        to.address_of(&last, element_size)?;
        from.address_of(&last, element_size)?;
        Some(Self {
            to,
            from,
            extents,
            element_size,
        })
    }

    /// No row is empty, and rows that adjoin on both sides come as one.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        let mut rows = self.single_rows().peekable();
        std::iter::from_fn(move || {
            let mut row = rows.next()?;
            let adjoins = |row: &Row, next: &Row| {
                (next.to, next.from) == (row.to + row.length, row.from + row.length)
            };
            while let Some(next) = rows.next_if(|next| adjoins(&row, next)) {
                row.length += next.length;
            }
            Some(row)
        })
    }

    fn single_rows(&self) -> impl Iterator<Item = Row> {
        let inner = self.extents.len() - 1;
        let mut index = vec![0; self.extents.len()];
        let mut is_done = self.element_size == 0 || self.extents.contains(&0);
        std::iter::from_fn(move || {
            if is_done {
                return None;
            }
            let row = Row {
                to: self.to.address_of(&index, self.element_size)?,
                from: self.from.address_of(&index, self.element_size)?,
                length: self.extents[inner] * self.element_size,
            };
            match (0..inner).rfind(|&axis| index[axis] + 1 < self.extents[axis]) {
                Some(axis) => {
                    index[axis] += 1;
                    index[axis + 1..].fill(0);
                }
                None => is_done = true,
            }
            Some(row)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(to_dimensions: [usize; 3], extents: [usize; 3]) -> Option<Vec<[usize; 3]>> {
        let to = Window {
            base: 1000,
            offsets: vec![0, 0, 0],
            dimensions: to_dimensions.to_vec(),
        };
        let from = Window {
            base: 0,
            offsets: vec![1, 2, 0],
            dimensions: vec![3, 4, 5],
        };
        let volume = Volume::new(to, from, extents.to_vec(), 2)?;
        let rows = volume.rows().map(|row| [row.to, row.from, row.length]);
        Some(rows.collect())
    }

    #[test]
    fn a_volume_moves_between_arrays_of_different_shapes() {
        let expected = [[1000, 60, 4], [1006, 70, 4], [1012, 100, 4], [1018, 110, 4]];
        assert_eq!(rows([2, 2, 3], [2, 2, 2]).unwrap(), expected);
    }

    #[test]
    fn whole_rows_are_joined() {
        let expected = [[1000, 60, 20], [1020, 100, 20]];
        assert_eq!(rows([2, 2, 5], [2, 2, 5]).unwrap(), expected);
    }

    #[test]
    fn empty_volumes_have_no_rows_and_huge_ones_are_refused() {
        assert_eq!(rows([2, 2, 3], [0, 9, 9]), Some(vec![]));
        assert_eq!(rows([2, 2, 3], [1, 1, usize::MAX]), None);
        assert_eq!(rows([2, 2, 3], [usize::MAX, 1, 1]), None);
    }
}
