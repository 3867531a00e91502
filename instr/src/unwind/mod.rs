//! Walks the calling thread's stack by the tables in `.eh_frame`, so without frame pointers.
//!
//! A walk may interrupt any code, the loader's and `malloc`'s included. So it takes no lock,
//! allocates nothing, and keeps no list of modules that a `dlopen` or `dlclose` would outdate.

mod memory;
mod registers;
mod rule;
mod search;
mod tables;
mod witness;

pub(crate) use memory::is_readable;
pub use registers::Registers;
pub use tables::are_in_one_module;
pub use witness::Witness;

use memory::StackMemory;
use rule::{Context, Rule};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const CACHED_RULES: usize = 1024;

static GENERATION: AtomicU64 = AtomicU64::new(0);

/// Tells every thread that other code may now lie at the addresses that it has rules for.
pub fn forget_rules() {
    GENERATION.fetch_add(1, Relaxed);
}

/// One thread's means to walk its own stack.
pub struct Unwinder {
    /// By a hash of their addresses. Decoding a rule takes a hundred times as long as using it.
    rules: Box<[(u64, Rule)]>,
    generation: u64,
    context: Context,
    memory: StackMemory,
}

impl Default for Unwinder {
    fn default() -> Self {
        Self::new()
    }
}

impl Unwinder {
    pub fn new() -> Self {
        Self {
            rules: vec![Default::default(); CACHED_RULES].into(),
            generation: GENERATION.load(Relaxed),
            context: Context::new_in(),
            memory: StackMemory::of_this_thread(),
        }
    }

    /// For the thread that has forked, if it was not the one to make `self`.
    pub fn move_to_this_thread(&mut self) {
        self.memory = StackMemory::of_this_thread();
    }

    /// Gives `visit` each return address, innermost first, for as far as the tables lead.
    #[inline]
    pub fn walk(&mut self, at: Registers, mut visit: impl FnMut(u64) -> ControlFlow<()>) {
        self.walk_places(at, |address, _, _| visit(address));
    }

    /// The same, and leaves in `witness` what [`Unwinder::is_unchanged`] needs. That may allocate.
    pub fn walk_with(
        &mut self,
        witness: &mut Witness,
        at: Registers,
        mut visit: impl FnMut(u64) -> ControlFlow<()>,
    ) {
        let mut is_whole = true;
        witness.clear();
        self.walk_places(at, |address, place, memory| {
            is_whole &= witness.add(place, memory);
            visit(address)
        });
        if is_whole {
            witness.close(at.sp);
        }
    }

    /// Whether a walk from `at` would find what the one from the same code found.
    #[inline]
    pub fn is_unchanged(&self, witness: &Witness, at: Registers) -> bool {
        witness.holds(at.sp, &self.memory)
    }

    #[inline]
    fn walk_places(
        &mut self,
        mut at: Registers,
        mut visit: impl FnMut(u64, u64, &StackMemory) -> ControlFlow<()>,
    ) {
        let generation = GENERATION.load(Relaxed);
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.rules.fill(Default::default());
        }
        self.memory.begin_walk(at.sp);
        let mut rule = self.rule(at.pc);
        while let Some((caller, place)) = rule.and_then(|it| it.apply(&at, &mut self.memory)) {
            // A call may be its function's last instruction, so its rule is that of the byte
            // before. A signal resumes at the very instruction that it interrupted.
            let was_interrupted = rule.is_some_and(|it| it.is_signal_frame);
            let address = caller.pc.wrapping_add(was_interrupted.into());
            (at, rule) = (caller, self.rule(address.wrapping_sub(1)));
            // Hand-written assembly often has wrong tables, which lead to no code at all.
            if rule.is_none() || visit(address, place, &self.memory).is_break() {
                return;
            }
        }
    }

    #[inline(always)]
    fn rule(&mut self, address: u64) -> Option<Rule> {
        let slot = &mut self.rules[(address ^ address >> 10) as usize % CACHED_RULES];
        if slot.0 != address {
            *slot = (address, Rule::decode(address, &mut self.context)?);
        }
        Some(slot.1)
    }
}
