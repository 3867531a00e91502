//! Finds an instruction's line in a code object's table.
//!
//! CPython's own function for that may lock the object, and trusts all that it reads.

#[derive(Clone, Copy)]
pub enum Format {
    /// Up to 3.9: pairs of steps in bytes and in lines.
    Steps,
    /// 3.10: pairs of a range's length and the step to its line.
    Ranges,
    /// From 3.11: entries of several forms, in which only the first byte has its high bit set.
    Locations,
}

impl Format {
    /// How far past the code's first line the instruction at that byte is. One that has no line
    /// counts for the line before it.
    pub fn lines_until(self, table: &[u8], offset: i64) -> i64 {
        const NO_LINE: i8 = -128;
        let pairs = || (table.as_chunks().0.iter()).map(|&[bytes, lines]| (bytes, lines as i8));
        let (mut end, mut line) = (0, 0_i64);
        match self {
            Self::Steps => {
                for (bytes, lines) in pairs() {
                    end += i64::from(bytes);
                    if end > offset {
                        break;
                    }
                    line += i64::from(lines);
                }
            }
            Self::Ranges => {
                for (bytes, lines) in pairs() {
                    line += if lines == NO_LINE { 0 } else { lines.into() };
                    end += i64::from(bytes);
                    if end > offset {
                        break;
                    }
                }
            }
            Self::Locations => {
                for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
                    line += match entry[0] >> 3 & 15 {
                        form @ 10..=12 => i64::from(form - 10),
                        13 | 14 => signed_varint(&entry[1..]),
                        _ => 0,
                    };
                    end += 2 * i64::from((entry[0] & 7) + 1);
                    if end > offset {
                        break;
                    }
                }
            }
        }
        line
    }
}

/// Six bits in each byte, from the lowest, and the sign in the first.
fn signed_varint(bytes: &[u8]) -> i64 {
    let mut value = 0;
    for (at, byte) in bytes.iter().take(6).enumerate() {
        value |= i64::from(byte & 63) << (6 * at);
        if byte & 64 == 0 {
            break;
        }
    }
    if value & 1 == 0 {
        value >> 1
    } else {
        -(value >> 1)
    }
}
