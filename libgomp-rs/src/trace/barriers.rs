//! What the compiler's calls have shown of the code that leads up to the next barrier.

use crate::tool::BarrierKind;

/// GCC 17 may move the call for a static loop, or use it for later loops too, so that gets no
/// interval of its own. But the barrier of a construct that made no other call is a static loop's.
#[derive(Clone, Copy, Default)]
pub struct NextBarrier {
    pub kind: Option<BarrierKind>,
    /// Since the latest barrier.
    static_loops: u32,
    iterations: u64,
    /// The latest construct is of another kind, and has yet to reach a barrier of its own.
    follows_other_work: bool,
    /// Since the region began.
    has_had_static_loop: bool,
}

impl NextBarrier {
    pub fn note_static_loop(&mut self, iterations: u64) {
        self.static_loops = self.static_loops.saturating_add(1);
        self.iterations = iterations;
        (self.follows_other_work, self.has_had_static_loop) = (false, true);
    }

    pub fn note_other_work(&mut self) {
        self.follows_other_work = true;
    }

    /// Gives the record's `kind` and `static_loop`.
    pub fn pass(&mut self) -> [u64; 2] {
        let ends_construct = self.kind == Some(BarrierKind::Workshare);
        let static_loop = match self.static_loops {
            _ if self.follows_other_work => 0,
            0 => u64::from(ends_construct && self.has_had_static_loop),
            1 => self.iterations.saturating_add(1),
            _ => 1,
        };
        // That within `copyprivate` has no kind, and the construct's own follows it.
        self.follows_other_work &= self.kind.is_none();
        self.static_loops = 0;
        [self.kind.take().map_or(0, |kind| kind as u64), static_loop]
    }
}
