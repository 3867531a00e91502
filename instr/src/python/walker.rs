//! Walks one thread's frames, and gives each line an address.

use super::memory::{Checked, Copies, Memory, Trusted};
use super::objects::{Place, Text};
use super::{Interpreter, MAIN_STATE, SPAN_NAME};
use crate::stacks::{IMPORT_FILE, line_address, span_address};
use std::io::{self, Cursor, Write};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The outer frames of a deeper stack are left out.
const MOST_FRAMES: usize = 1024;
const CACHED_PLACES: usize = 1024;
/// Longer names lose their start.
const FILE_CHARACTERS: usize = 768;
const FUNCTION_CHARACTERS: usize = 200;
/// Of a line's description.
const MOST_TEXT_BYTES: usize = 4096;

/// It belongs to one thread, which outlives its walks. It allocates nothing once it is made, so a
/// signal handler may use it.
pub struct Walker {
    interpreter: &'static Interpreter,
    /// The fingerprints of places that have been described, each with its address or 0.
    cache: Box<[(u64, u64)]>,
    text: Box<[u8]>,
    addresses: Vec<u64>,
    /// A checked walk has reached its end, and so the layout is this interpreter's.
    is_proven: bool,
    span_name: &'static AtomicU32,
    /// The thread's, when it was last asked for outside a signal handler.
    state: Option<u64>,
}

fn this_threads_span_name() -> &'static AtomicU32 {
    // SAFETY: the thread outlives its walker's uses of this.
    SPAN_NAME.with(|it| unsafe { &*std::ptr::from_ref(it) })
}

impl Walker {
    /// `None` in a process that has no interpreter of a known version.
    pub fn new() -> Option<Self> {
        let interpreter = super::INTERPRETER.get()?;
        Some(Self {
            interpreter,
            span_name: this_threads_span_name(),
            state: interpreter.thread_state(),
            cache: vec![(0, 0); CACHED_PLACES].into(),
            text: vec![0; MOST_TEXT_BYTES].into(),
            addresses: Vec::with_capacity(MOST_FRAMES + 1),
            is_proven: false,
        })
    }

    /// Whether that is the interpreter's own code, for which the lines stand.
    #[inline]
    pub fn is_interpreters(&self, address: u64) -> bool {
        self.interpreter.addresses.contains(&address)
    }

    /// What the last walk found, innermost first: the lines, and then the thread's span.
    pub fn addresses(&self) -> &[u64] {
        &self.addresses
    }

    /// In a forked child. Each line will be described again.
    pub fn move_to_this_thread(&mut self) {
        self.cache.fill((0, 0));
        self.span_name = this_threads_span_name();
        self.state = self.interpreter.thread_state();
    }

    /// Walks from any instruction. `describe` gets each new line's address and its text as a
    /// [`Position`](crate::Position), and says whether it has kept those.
    pub fn walk_interrupted(&mut self, describe: impl FnMut(u64, &[u8]) -> bool) {
        let state = match self.interpreter.is_state_in_library {
            true => self.state,
            false => self.interpreter.thread_state(),
        };
        self.is_proven |= self.walk(&mut Checked::default(), state, describe);
    }

    /// The same and faster, from a call that the program has made.
    pub fn walk_in_call(&mut self, describe: impl FnMut(u64, &[u8]) -> bool) {
        self.state = self.interpreter.thread_state();
        if !self.is_proven {
            return self.walk_interrupted(describe);
        }
        // SAFETY: the interpreter calls other code only while its frames are whole, and each frame
        // keeps its code alive. Those of a thread that is in a call change only at finalization.
        self.walk(&mut unsafe { Trusted::new() }, self.state, describe);
    }

    /// The same from another thread. If the main one is running, the result may be cut short.
    pub fn walk_main_thread(
        &mut self,
        copies: &mut Copies,
        describe: impl FnMut(u64, &[u8]) -> bool,
    ) {
        copies.clear();
        self.walk(copies, Some(MAIN_STATE.load(Relaxed)), describe);
    }

    /// Says whether there were frames, and all could be read.
    #[inline(always)]
    fn walk(
        &mut self,
        memory: &mut impl Memory,
        state: Option<u64>,
        describe: impl FnMut(u64, &[u8]) -> bool,
    ) -> bool {
        self.addresses.clear();
        let is_whole = state
            .and_then(|it| self.add_lines(memory, it, describe))
            .is_some();
        if self.addresses.is_empty() {
            return false;
        }
        let span = self.span_name.load(Relaxed);
        self.addresses
            .extend((span != 0).then(|| span_address(span)));
        is_whole
    }

    #[inline(always)]
    fn add_lines(
        &mut self,
        memory: &mut impl Memory,
        state: u64,
        mut describe: impl FnMut(u64, &[u8]) -> bool,
    ) -> Option<()> {
        let (interpreter, layout) = (self.interpreter, self.interpreter.layout);
        let mut path = layout.to_frame.iter();
        let mut frame = path.try_fold(state, |it, &at| memory.word(it, at))?;
        for _ in 0..MOST_FRAMES {
            if frame == 0 {
                break;
            }
            if interpreter.has_code(memory, frame)? {
                let place = interpreter.place(memory, frame)?;
                let fingerprint = place.fingerprint();
                let address = match self.cache[fingerprint as usize % CACHED_PLACES] {
                    (cached, address) if cached == fingerprint => address,
                    _ => self.add_place(memory, &place, &mut describe)?,
                };
                self.addresses.extend((address != 0).then_some(address));
            }
            frame = memory.word(frame, layout.frame.previous)?;
        }
        Some(())
    }

    #[inline(never)]
    fn add_place(
        &mut self,
        memory: &mut impl Memory,
        place: &Place,
        describe: &mut impl FnMut(u64, &[u8]) -> bool,
    ) -> Option<u64> {
        let mut address = 0;
        if let Some(line) = self.interpreter.line(place) {
            let function = self.interpreter.function(memory, place)?;
            let length = write_position(&mut self.text, place.file, function, line).ok()?;
            address = line_address(&self.text[..length]);
            if !describe(address, &self.text[..length]) {
                return Some(address);
            }
        }
        let fingerprint = place.fingerprint();
        self.cache[fingerprint as usize % CACHED_PLACES] = (fingerprint, address);
        Some(address)
    }
}

/// Gives its length.
fn write_position(text: &mut [u8], file: Text, function: Text, line: u32) -> io::Result<usize> {
    let mut text = Cursor::new(text);
    // The dozen frames of each `import` thus fold into one.
    if file.starts_with("<frozen importlib.") {
        write!(text, ";{IMPORT_FILE};import;1;0;;")?;
    } else {
        let function = function.characters(FUNCTION_CHARACTERS);
        let characters = ([';'].into_iter())
            .chain(file.characters(FILE_CHARACTERS))
            .chain([';'])
            // Only a position's file may have its separator.
            .chain(function.map(|it| if it == ';' { ',' } else { it }));
        for character in characters {
            text.write_all(character.encode_utf8(&mut [0; 4]).as_bytes())?;
        }
        write!(text, ";{line};0;;")?;
    }
    Ok(text.position() as usize)
}
