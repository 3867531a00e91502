//! Tables of numbers in a payload: the count of rows, the count of columns, then the rows.

use super::varint;

pub fn push<const N: usize>(out: &mut Vec<u8>, rows: impl Iterator<Item = [u64; N]>) {
    let rows: Vec<_> = rows.collect();
    let shape = [rows.len() as u64, N as u64];
    for &number in shape.iter().chain(rows.as_flattened()) {
        varint::push(out, number);
    }
}

/// Columns past `N` are skipped, and missing ones read as 0. So is a row that `read` does not know.
pub fn take<const N: usize, T>(
    input: &mut &[u8],
    read: impl Fn([u64; N]) -> Option<T>,
) -> Option<Vec<T>> {
    /// Far more than a program has sites, and few enough to hold in memory.
    const MOST_ROWS: u64 = 1 << 20;
    let count = varint::take(input).filter(|&count| count <= MOST_ROWS)?;
    let columns = varint::take(input).filter(|&columns| columns > 0)?;
    let mut rows = Vec::new();
    for _ in 0..count {
        let mut row = [0; N];
        for column in 0..columns {
            let number = varint::take(input)?;
            if let Some(slot) = row.get_mut(column as usize) {
                *slot = number;
            }
        }
        rows.extend(read(row));
    }
    Some(rows)
}
