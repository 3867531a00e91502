//! Reads a frame, with its code object and the strings of that.

use super::Interpreter;
use super::layout::Instruction;
use super::memory::Memory;
use rustc_hash::FxHasher;
use std::hash::Hasher;

/// Frames with this owner or a later one only mark where C code has called the interpreter.
const FIRST_INTERNAL_OWNER: u8 = 3;
/// The low bits of a reference say whether it is counted.
const TAG_BITS: u64 = 7;

#[derive(Clone, Copy)]
pub struct Text<'a> {
    bytes: &'a [u8],
    character_bytes: usize,
}

impl Text<'_> {
    pub fn starts_with(&self, ascii: &str) -> bool {
        self.bytes.starts_with(ascii.as_bytes())
    }

    /// The last `most`. A file name that is not UTF-8 has surrogates, which are replaced.
    pub fn characters(&self, most: usize) -> impl Iterator<Item = char> {
        let all = self.bytes.chunks_exact(self.character_bytes);
        let skipped = all.len().saturating_sub(most);
        all.skip(skipped).map(|bytes| {
            let code = (bytes.iter().rev()).fold(0, |code, &byte| code << 8 | u32::from(byte));
            char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
        })
    }
}

/// Where one frame is in its code.
pub struct Place<'a> {
    pub file: Text<'a>,
    name: u64,
    first_line: i64,
    line_table: &'a [u8],
    offset: i64,
}

impl Place<'_> {
    /// Tells places apart without reading all of them. Addresses alone would not, since the code of
    /// a module or of a notebook's statement is freed, and the next takes its memory.
    #[inline(always)]
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = FxHasher::default();
        for bytes in [self.file.bytes, self.line_table] {
            hasher.write_u64(bytes.as_ptr() as u64 ^ (bytes.len() as u64) << 48);
            match (bytes.first_chunk(), bytes.last_chunk()) {
                (Some(&first), Some(&last)) => {
                    hasher.write_u128(u128::from_ne_bytes(first));
                    hasher.write_u128(u128::from_ne_bytes(last));
                }
                _ => hasher.write(bytes),
            }
        }
        hasher.write_u64(self.name);
        hasher.write_i64(self.first_line << 32 ^ self.offset);
        hasher.finish()
    }
}

impl Interpreter {
    /// Whether the frame runs a function's code. The interpreter's own frames do not.
    #[inline(always)]
    pub(super) fn has_code(&self, memory: &mut impl Memory, frame: u64) -> Option<bool> {
        let Some(owner) = self.layout.frame.owner else {
            return Some(true);
        };
        Some(memory.array::<1>(frame, owner)?[0] < FIRST_INTERNAL_OWNER)
    }

    #[inline(always)]
    pub(super) fn place<'a>(&self, memory: &mut impl Memory, frame: u64) -> Option<Place<'a>> {
        let (fields, header) = (&self.layout.code, self.layout.objects.header);
        let code = memory.word(frame, self.layout.frame.code)? & !TAG_BITS;
        (memory.word(code, header - 8)? == self.code_type).then_some(())?;
        let offset = match self.layout.frame.instruction {
            Instruction::Count { at, unit } => memory.int(frame, at)? * unit,
            Instruction::Pointer { at, start } => {
                (memory.word(frame, at)?).wrapping_sub(code.wrapping_add(start)) as i64
            }
            Instruction::InCopy { at, index, copies } => {
                let (index, copies) = (memory.int(frame, index)?, memory.word(code, copies)?);
                // They follow their number.
                let start = memory.word(copies, (8 + 8 * index) as u64)?;
                memory.word(frame, at)?.wrapping_sub(start) as i64
            }
        };
        let (file, table) = (
            memory.word(code, fields.file)?,
            memory.word(code, fields.line_table)?,
        );
        // A `bytes` has its length, its hash and then its contents.
        let length = memory.word(table, header)?;
        Some(Place {
            file: self.text(memory, file)?,
            name: memory.word(code, fields.name)?,
            first_line: memory.int(code, fields.first_line)?,
            line_table: memory.bytes(table.wrapping_add(header + 16), length)?,
            offset,
        })
    }

    pub(super) fn function<'a>(&self, memory: &mut impl Memory, at: &Place) -> Option<Text<'a>> {
        self.text(memory, at.name)
    }

    /// `None` for code that the interpreter has made up, which has no first line.
    pub(super) fn line(&self, at: &Place) -> Option<u32> {
        let lines = self
            .layout
            .code
            .format
            .lines_until(at.line_table, at.offset);
        let line = (at.first_line + lines).clamp(1, u32::MAX.into());
        (at.first_line > 0).then_some(line as u32)
    }

    /// A `str` has its length, its hash and then its state.
    #[inline(always)]
    fn text<'a>(&self, memory: &mut impl Memory, string: u64) -> Option<Text<'a>> {
        let objects = &self.layout.objects;
        let state = memory.int(string, objects.header + 16)? as u64 >> objects.kind_bit;
        let (character_bytes, is_compact, is_ascii) = (state & 7, state & 8 != 0, state & 16 != 0);
        if !is_compact || !character_bytes.is_power_of_two() {
            // That of a subclass keeps its characters elsewhere.
            return Some(Text {
                bytes: b"?",
                character_bytes: 1,
            });
        }
        let length = memory.word(string, objects.header)?;
        let start = string.wrapping_add(objects.characters[usize::from(!is_ascii)]);
        Some(Text {
            bytes: memory.bytes(start, length.checked_mul(character_bytes)?)?,
            character_bytes: character_bytes as usize,
        })
    }
}
