//! Where each version of CPython keeps what a walk reads, in bytes on a 64-bit machine.
//!
//! These are fixed for all releases of a version. `python/tools/layout.c` prints them.

use super::line_table::Format;

#[derive(Clone, Copy)]
pub struct Layout {
    /// The pointers that lead from a thread's state to its innermost frame.
    pub to_frame: &'static [u64],
    /// A thread's state is found by a thread-local of C's, and not by a pthread key.
    pub has_thread_local_state: bool,
    pub frame: Frame,
    pub code: Code,
    pub objects: Objects,
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub code: u64,
    pub previous: u64,
    pub instruction: Instruction,
    /// The byte that tells a function's frame from one of the interpreter's own.
    pub owner: Option<u64>,
}

/// How a frame says where it is in its code.
#[derive(Clone, Copy)]
pub enum Instruction {
    /// A 32-bit count of units of so many bytes.
    Count { at: u64, unit: i64 },
    /// A pointer into the instructions, which begin at `start` in the code object.
    Pointer { at: u64, start: u64 },
    /// A pointer into one thread's copy of them. The frame has its index in the code's `copies`.
    InCopy { at: u64, index: u64, copies: u64 },
}

#[derive(Clone, Copy)]
pub struct Code {
    pub first_line: u64,
    pub file: u64,
    pub name: u64,
    pub line_table: u64,
    pub format: Format,
}

#[derive(Clone, Copy)]
pub struct Objects {
    /// The size of the header, which ends with the type.
    pub header: u64,
    /// Where the characters of a string start, if all are ASCII and if not.
    pub characters: [u64; 2],
    /// In a string's state: three bits for a character's size, then the flags `compact` and `ascii`.
    pub kind_bit: u32,
}

const V3_9: Layout = Layout {
    to_frame: &[24],
    has_thread_local_state: false,
    frame: Frame {
        code: 32,
        previous: 24,
        instruction: Instruction::Count { at: 104, unit: 1 },
        owner: None,
    },
    code: Code {
        first_line: 40,
        file: 104,
        name: 112,
        line_table: 120,
        format: Format::Steps,
    },
    objects: Objects {
        header: 16,
        characters: [48, 72],
        kind_bit: 2,
    },
};

const V3_10: Layout = {
    let mut it = V3_9;
    it.frame.instruction = Instruction::Count { at: 96, unit: 2 };
    it.code.format = Format::Ranges;
    it
};

const V3_11: Layout = Layout {
    to_frame: &[56, 8],
    frame: Frame {
        code: 32,
        previous: 48,
        instruction: Instruction::Pointer { at: 56, start: 184 },
        owner: None,
    },
    code: Code {
        first_line: 72,
        file: 112,
        name: 128,
        line_table: 136,
        format: Format::Locations,
    },
    ..V3_9
};

const V3_12: Layout = {
    let mut it = V3_11;
    it.to_frame = &[56, 0];
    it.frame = Frame {
        code: 0,
        previous: 8,
        instruction: Instruction::Pointer { at: 56, start: 192 },
        owner: Some(70),
    };
    it.code.first_line = 68;
    it.objects.characters = [40, 56];
    it
};

const V3_13: Layout = {
    let mut it = V3_12;
    it.to_frame = &[72];
    it.frame.instruction = Instruction::Pointer { at: 56, start: 200 };
    it
};

const V3_14: Layout = {
    let mut it = V3_13;
    it.frame.instruction = Instruction::Pointer { at: 56, start: 208 };
    it.frame.owner = Some(74);
    it
};

const V3_15: Layout = Layout {
    has_thread_local_state: true,
    ..V3_14
};

const V3_13_FREE_THREADED: Layout = {
    let mut it = V3_13;
    it.frame.instruction = Instruction::Pointer { at: 56, start: 216 };
    it.code = Code {
        first_line: 84,
        file: 128,
        name: 144,
        line_table: 152,
        ..it.code
    };
    (it.objects.header, it.objects.characters) = (32, [56, 72]);
    it
};

const V3_14_FREE_THREADED: Layout = {
    let mut it = V3_13_FREE_THREADED;
    it.frame.instruction = Instruction::InCopy {
        at: 56,
        index: 72,
        copies: 224,
    };
    (it.frame.owner, it.objects.kind_bit) = (Some(78), 8);
    it
};

impl Layout {
    /// `version` is as `sys.version`.
    pub fn of(version: &str) -> Option<&'static Self> {
        let minor = version.strip_prefix("3.")?.split('.').next()?;
        Some(match (minor, version.contains("free-threading")) {
            ("9", _) => &V3_9,
            ("10", _) => &V3_10,
            ("11", _) => &V3_11,
            ("12", _) => &V3_12,
            ("13", false) => &V3_13,
            ("13", true) => &V3_13_FREE_THREADED,
            ("14", false) => &V3_14,
            ("14", true) => &V3_14_FREE_THREADED,
            ("15", false) => &V3_15,
            _ => return None,
        })
    }
}
