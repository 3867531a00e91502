//! The return addresses of one stack, with recursion folded so that it stays short.

use crate::python;
use crate::unwind::{Registers, Unwinder};
use std::ops::ControlFlow;

pub const MOST_FRAMES: usize = 256;
/// A sample of a deeper recursion lacks its outer frames, and so takes a bounded time.
const DEEPEST_WALK: usize = 2048;

/// Innermost first.
pub struct Frames {
    addresses: Box<[u64]>,
    length: usize,
}

impl Frames {
    pub fn new() -> Self {
        Self {
            addresses: vec![0; MOST_FRAMES].into(),
            length: 0,
        }
    }

    pub fn as_slice(&self) -> &[u64] {
        &self.addresses[..self.length]
    }

    /// Takes the callers of the code at `at`, up to `most` of them. If `python` has just found lines,
    /// those stand for the interpreter and all that lies beyond it. Gives the address for `at`.
    pub fn fill(
        &mut self,
        unwinder: &mut Unwinder,
        at: Registers,
        most: usize,
        python: Option<&python::Walker>,
    ) -> u64 {
        let mut lines = python.map_or(&[][..], python::Walker::addresses);
        let (mut left, mut innermost) = (most.min(DEEPEST_WALK), at.pc);
        self.length = 0;
        if has_reached(python, at.pc) {
            (innermost, lines) = (lines[0], &lines[1..]);
        } else {
            unwinder.walk(at, |address| {
                if has_reached(python, address) {
                    return ControlFlow::Break(());
                }
                self.add(address);
                left -= 1;
                match left == 0 || self.length == MOST_FRAMES {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            });
        }
        for &line in lines {
            // The outermost frame may be the span, and so takes the last place.
            self.length = self.length.min(MOST_FRAMES - 1);
            self.add(line);
        }
        innermost
    }

    /// A recursion has exponentially many stacks. So a cycle is left out if all of its addresses
    /// are already there, which changes no function's time and makes up no call.
    fn add(&mut self, address: u64) {
        let known = self.as_slice();
        if let Some(at) = known.iter().rposition(|&it| it == address)
            && known[at + 1..].iter().all(|it| known[..at].contains(it))
        {
            self.length = at + 1;
        } else {
            self.addresses[self.length] = address;
            self.length += 1;
        }
    }
}

/// Whether `python` has lines that stand for the code at `address`.
#[inline]
pub fn has_reached(python: Option<&python::Walker>, address: u64) -> bool {
    python.is_some_and(|it| it.is_interpreters(address) && !it.addresses().is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn folding_keeps_every_address_and_only_real_calls_in_few_frames() {
        let mut random = fastrand::Rng::with_seed(1);
        let calls = |stack: &[u64]| BTreeSet::from_iter(stack.windows(2).map(|it| (it[0], it[1])));
        for _ in 0..100 {
            let (places, mut frames) = (random.u64(1..5), Frames::new());
            let stack: Vec<_> = (0..1000)
                .map(|_| random.u64(0..places))
                .chain([9])
                .collect();
            stack.iter().for_each(|&address| frames.add(address));
            let folded = frames.as_slice();
            assert_eq!(BTreeSet::from_iter(folded), BTreeSet::from_iter(&stack));
            assert!(
                calls(folded).is_subset(&calls(&stack)) && folded.len() < 16,
                "{folded:?}"
            );
        }
    }
}
