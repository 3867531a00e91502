//! Lets kernels of one module overlap only where that cannot change their results.
//!
//! GCC's device library keeps the number of teams and of threads in variables that the whole
//! module shares, and each kernel sets them as it starts. Kernels that would set different values
//! must therefore take turns.

use std::sync::{Condvar, Mutex, PoisonError};

use host_process::lock;

/// The teams and threads that a kernel sets, if the host can tell.
pub type Shape = Option<(u32, u32)>;

#[derive(Default)]
pub struct Admission {
    state: Mutex<State>,
    changed: Condvar,
}

/// Kernels enter in the order of their tickets, so that no shape starves another.
#[derive(Default)]
struct State {
    shape: Shape,
    inside: usize,
    tickets: u64,
    admitted: u64,
}

pub struct Admitted<'a>(&'a Admission);

impl Admission {
    pub fn enter(&self, shape: Shape) -> Admitted<'_> {
        let mut state = lock(&self.state);
        let ticket = state.tickets;
        state.tickets += 1;
        let must_wait = |state: &mut State| {
            let fits = state.inside == 0 || shape.is_some() && shape == state.shape;
            state.admitted != ticket || !fits
        };
        state = (self.changed.wait_while(state, must_wait)).unwrap_or_else(PoisonError::into_inner);
        state.shape = shape;
        state.inside += 1;
        state.admitted += 1;
        self.wake(&state);
        Admitted(self)
    }

    fn wake(&self, state: &State) {
        if state.admitted != state.tickets {
            self.changed.notify_all();
        }
    }
}

impl Drop for Admitted<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.inside -= 1;
        self.0.wake(&state);
    }
}
