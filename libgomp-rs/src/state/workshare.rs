//! What a team shares for one worksharing construct, and the chain of such records by which its
//! threads agree on which construct is which.

use super::blocks::Blocks;
use super::plan::Plan;
use super::reduction::Storage;
use crate::sync::primitive::{AtomicPtr, AtomicU64};
use std::ffi::c_void;
use std::mem::offset_of;
use std::sync::{Arc, OnceLock};

pub type Chain = crate::sync::chain::Chain<Workshare>;
pub type Link = crate::sync::chain::Link<Workshare>;

/// Three cache lines: the plan, which shares one with the link; what changes with each chunk; and
/// the rest.
#[repr(C)]
pub struct Workshare {
    /// That of the first thread to arrive.
    pub plan: Plan,
    /// The number of the next chunk. It publishes no data, so nothing needs ordering.
    pub next: AtomicU64,
    _rest_of_line: [u64; 7],
    extras: OnceLock<Box<Extras>>,
    pub copyprivate: AtomicPtr<c_void>,
    /// The first iteration whose ordered region may not have run.
    pub turn: AtomicU64,
}

const _: () = assert!(offset_of!(Link, value.next) == 64 && offset_of!(Link, value.extras) == 128);

/// What few constructs have.
#[derive(Default)]
pub struct Extras {
    pub doacross: OnceLock<Doacross>,
    pub scratch: OnceLock<Storage>,
    pub reductions: OnceLock<Arc<Storage>>,
}

/// How far each sequence of iterations that one thread runs in order has come.
pub struct Doacross {
    /// The iterations of each loop of the nest.
    pub counts: Box<[u64]>,
    /// The latest iteration to have posted, flattened, plus 1; for every `stride`th element.
    pub posted: Box<[AtomicU64]>,
    pub stride: usize,
}

impl Workshare {
    #[inline]
    pub fn new(plan: Plan) -> Self {
        Self {
            plan,
            next: AtomicU64::default(),
            _rest_of_line: [0; 7],
            extras: OnceLock::new(),
            copyprivate: AtomicPtr::default(),
            turn: AtomicU64::default(),
        }
    }

    pub fn extras(&self) -> &Extras {
        self.extras.get_or_init(Box::default)
    }

    pub fn doacross(&self) -> Option<&Doacross> {
        self.extras.get()?.doacross.get()
    }
}

impl<T> crate::sync::chain::Allocator<T> for Blocks {
    #[inline]
    fn create(&self, value: T) -> std::ptr::NonNull<T> {
        self.create(value)
    }

    #[inline]
    unsafe fn destroy(&self, record: std::ptr::NonNull<T>) {
        // SAFETY: the trait's contract is the same.
        unsafe { self.destroy(record) }
    }
}
