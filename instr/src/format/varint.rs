//! LEB128 numbers, and byte strings that start with their length.

/// The longest encoding of a `u64`.
pub const MAX_BYTES: usize = 10;

/// Writes `value` at `out[at..]` and returns the position after it.
#[inline(always)]
pub fn write(out: &mut [u8], mut at: usize, mut value: u64) -> usize {
    while value >= 0x80 {
        out[at] = value as u8 | 0x80;
        value >>= 7;
        at += 1;
    }
    out[at] = value as u8;
    at + 1
}

pub fn push(out: &mut Vec<u8>, value: u64) {
    let mut bytes = [0; MAX_BYTES];
    let length = write(&mut bytes, 0, value);
    out.extend_from_slice(&bytes[..length]);
}

pub fn push_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    push(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

#[inline(always)]
pub fn take_byte(input: &mut &[u8]) -> Option<u8> {
    input.split_off_first().copied()
}

#[inline(always)]
pub fn take(input: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for index in 0..MAX_BYTES {
        let byte = take_byte(input)?;
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

pub fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(take(input)?).ok()?;
    input.split_off(..length)
}

/// Maps a wrapping difference to a number that is small if the difference is, of either sign.
#[inline(always)]
pub fn zigzag(difference: u64) -> u64 {
    (difference << 1) ^ ((difference as i64 >> 63) as u64)
}

#[inline(always)]
pub fn unzigzag(code: u64) -> u64 {
    (code >> 1) ^ (code & 1).wrapping_neg()
}
