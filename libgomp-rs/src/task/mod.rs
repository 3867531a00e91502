//! Explicit tasks: their creation, and every wait for them. The schedulers' choices are in
//! `state/scheduler`.
//!
//! A task that has clauses is made in two steps: [`NewTask::allocate`], and [`submit`] once its data
//! is filled in. One that is not to be deferred runs between [`begin_undeferred`] and
//! [`Undeferred::end`]. [`spawn_plain`] does it all for a task whose data is just bytes.
//!
//! Imports run one way: `closure, eager, piece_range, plain → submit → private, undeferred → defer →
//! throttle, taskyield → taskwait → wait → idle, children, run → looks → descendants, search, cutoff,
//! in_place → victims → reach, event → enqueue, pieces`.

mod children;
mod closure;
mod cutoff;
mod defer;
mod descendants;
mod eager;
mod enqueue;
mod event;
mod group;
mod idle;
mod in_place;
mod looks;
mod piece_range;
mod pieces;
mod plain;
mod private;
mod reach;
mod run;
mod search;
mod submit;
mod taskwait;
mod taskyield;
mod throttle;
mod undeferred;
mod victims;
mod wait;

pub use crate::state::dependences::Dependences;
pub use crate::state::task::{Body, Clauses, NewTask, Role, data_layout};
pub use closure::{Work, spawn_closure, spawn_detached_closure, spawn_empty};
pub use defer::defer_pieces;
pub use eager::{submit_eagerly, why_eager};
pub use event::{BodyHalf, Event};
pub use group::{enclosing_reductions, open_group, unknown_reduction};
pub use in_place::{required_in_place, return_to, run_in_place};
pub use piece_range::{Template, can_split_taskloops, defer_piece_range};
pub use pieces::{Division, Pieces};
pub use plain::spawn_plain;
pub use private::{try_push, try_push_announced};
pub use run::{announce_discard, is_cancelled};
pub use submit::{Submitted, describe, submit};
pub use taskwait::{DependenceWait, close_group, taskwait, wait_for_dependences};
pub use taskyield::{taskyield, yield_to_any, yield_to_descendant};
pub use undeferred::{Undeferred, begin_undeferred};
pub use wait::{wait_at_barrier, wait_for_descendants};
#[cfg(has_shortcuts)]
pub use {children::start_child_slowly, taskwait::wait_for_queued_children};
