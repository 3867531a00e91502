//! Explicit tasks: their creation, the two schedulers, and every wait for them.
//!
//! Imports run one way: `taskloop, closure → carrier, spawn → private, undeferred → defer →
//! throttle, group → taskwait → wait → idle, children → overdue, run → search, cutoff, in_place → reach,
//! publish → event → enqueue, record, completion, pieces`.

mod carrier;
mod children;
mod closure;
mod completion;
mod cutoff;
mod defer;
mod enqueue;
mod event;
mod group;
mod idle;
mod in_place;
mod overdue;
mod pieces;
mod private;
mod publish;
mod reach;
mod record;
mod run;
mod search;
mod spawn;
mod taskloop;
mod taskwait;
mod throttle;
mod undeferred;
mod wait;

pub use crate::state::dependences::Dependences;
pub use closure::{spawn_closure, spawn_detached_closure};
pub use event::Event;
pub use group::{map_reduction, open_group, register_reductions};
pub use in_place::{own_environment, return_to, update_controls};
pub use pieces::Division;
pub use record::{CopyFunction, Request};
pub use run::is_cancelled;
pub use spawn::{create, spawn_plain, try_push};
pub use taskloop::Taskloop;
#[cfg(not(has_shortcuts))]
pub use taskwait::plain_taskwait;
pub use taskwait::{
    DependenceWait, close_group, taskwait_with_care, taskyield, wait_for_dependences,
};
pub use undeferred::Undeferred;
pub use wait::{wait_at_barrier, wait_for_descendants};
#[cfg(has_shortcuts)]
pub use {
    children::start_child_slowly, in_place::run_in_place, spawn::try_push_folded,
    taskwait::wait_for_published,
};
