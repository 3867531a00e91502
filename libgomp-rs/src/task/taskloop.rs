//! A taskloop, as the task that meets it sees it.

use super::carrier::send_carrier;
use super::defer::{build, record_creation};
use super::enqueue::enqueue_piece;
use super::group::{open_group, register_reductions};
use super::in_place::{copy_data, required_in_place};
use super::pieces::{Division, Pieces};
use super::record::Request;
use super::run::is_cancelled;
use super::spawn::create;
use super::taskwait::close_group;
use super::throttle::throttle;
use super::undeferred::Undeferred;
use crate::settings::Scheduler;
use crate::state::plan::Iterations;
use crate::state::reduction::Descriptor;
use crate::state::task::Ready;
use crate::state::taskgroup::Origin;
use crate::thread::{self, Thread};
use std::ops::Range;
use std::ptr::NonNull;

/// It lies off the stack, so that a level of a recursion costs little more than the body's frame.
struct Record {
    request: Request<'static>,
    pieces: Pieces,
    /// The pieces that are yet to be created one by one.
    left: Range<u64>,
    /// The data of each piece, if that had to be built beforehand.
    constructed: Vec<NonNull<u8>>,
    has_group: bool,
    caller: usize,
}

#[must_use]
pub struct Taskloop(NonNull<Record>);

impl Taskloop {
    /// `group` is `None` under `nogroup`, and otherwise holds any reductions. Returns `None` if
    /// there is nothing to do.
    ///
    /// # Safety
    /// The request's functions and pointers are as GCC passes them for a taskloop.
    pub unsafe fn begin(
        thread: &Thread,
        request: &Request<'static>,
        iterations: Iterations,
        division: Division,
        group: Option<Option<Descriptor>>,
    ) -> Option<Self> {
        if iterations.count == 0 || is_cancelled(thread) {
            (group.flatten()).inspect(|reductions| reductions.mark_unused());
            return None;
        }
        let pieces = Pieces::new(iterations, division, thread.context().team_size);
        let mut record = Record {
            request: *request,
            pieces,
            left: 0..pieces.count,
            constructed: Vec::new(),
            has_group: group.is_some(),
            caller: thread::caller(),
        };
        if let Some(reductions) = group {
            open_group(thread, Origin::Construct);
            reductions.inspect(|&reductions| register_reductions(thread, reductions));
        }
        if pieces.count > 1 {
            // SAFETY: the caller's contract.
            unsafe { record.create_together(thread) };
        }
        Some(Self(thread.blocks.create(record)))
    }

    /// Creates the pieces that are left, and waits for the loop's group if it has one.
    ///
    /// # Safety
    /// The request is still valid.
    #[inline(never)]
    pub unsafe fn finish(self) {
        // SAFETY: the caller's contract. The record is this handle's.
        unsafe {
            while let Some(piece) = (*self.0.as_ptr()).create_until_undeferred() {
                piece.run();
            }
            if self.release() {
                close_group(Thread::current());
            }
        }
    }

    /// Returns whether the loop has a group.
    ///
    /// # Safety
    /// No piece uses the constructed data any more.
    #[inline(never)]
    unsafe fn release(self) -> bool {
        let blocks = &Thread::current().blocks;
        // SAFETY: the caller's contract. The record and its blocks are this handle's.
        unsafe {
            let record = self.0.as_ref();
            for &data in &record.constructed {
                blocks.free(data, record.request.data_layout());
            }
            thread::set_caller(record.caller);
            let has_group = record.has_group;
            blocks.destroy(self.0);
            has_group
        }
    }
}

impl Record {
    fn request_for(&self, piece: u64) -> Request<'static> {
        match self.constructed.get(piece as usize) {
            Some(data) => Request {
                data: data.as_ptr().cast(),
                copy: None,
                ..self.request
            },
            None => Request {
                bounds: Some(self.pieces.bounds(piece)),
                ..self.request
            },
        }
    }

    /// Does what is better done for all pieces at once. A copy function reads the creator's
    /// variables, which a piece may change, so it runs for every piece before any starts.
    ///
    /// # Safety
    /// As for [`Taskloop::begin`].
    unsafe fn create_together(&mut self, thread: &Thread) {
        let is_deferrable = required_in_place(thread, self.request.deferrable).is_none();
        let can_carry = thread.context().team().scheduler == Scheduler::Steal;
        let requests = self.left.clone().map(|piece| self.request_for(piece));
        // SAFETY: the caller's contract. Each block has room for one piece's data.
        unsafe {
            match (self.request.copy, is_deferrable) {
                (Some(_), true) => {
                    let create =
                        |piece| record_creation(thread, &piece, |it| build(thread, &piece, it));
                    let tasks: Vec<Ready> = requests.map(create).collect();
                    tasks
                        .into_iter()
                        .for_each(|task| enqueue_piece(thread, task));
                    throttle(thread);
                    self.left = 0..0;
                }
                (Some(_), false) => {
                    let construct = |piece: Request| {
                        let block = thread.blocks.allocate(piece.data_layout());
                        copy_data(thread, &piece, block.as_ptr().cast());
                        block
                    };
                    self.constructed = requests.map(construct).collect();
                }
                (None, true) if can_carry => {
                    send_carrier(thread, &self.request, self.pieces);
                    self.left = 0..0;
                }
                (None, _) => {}
            }
        }
    }

    /// # Safety
    /// As for [`Taskloop::finish`].
    #[inline(never)]
    unsafe fn create_until_undeferred(&mut self) -> Option<Undeferred> {
        loop {
            let piece = self.left.next()?;
            // SAFETY: the caller's contract.
            if let Some(task) = unsafe { create(Thread::current(), &self.request_for(piece)) } {
                return Some(task);
            }
        }
    }
}
