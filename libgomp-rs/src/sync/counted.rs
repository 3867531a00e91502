//! Atomics that count the writes to each cache line that more than one thread touches.
//!
//! The `count-shared-writes` feature puts these in the place of `std`'s. It lets a test on a small
//! machine see what would make a large one slow.

use std::sync::atomic::{self, AtomicUsize, Ordering, Ordering::Relaxed};

const LINE: usize = 64;
const SLOTS: usize = 1 << 18;
const SHARED: usize = usize::MAX;

struct Tally {
    line: AtomicUsize,
    /// The one thread that has touched the line, or `SHARED`.
    user: AtomicUsize,
    writes: atomic::AtomicU64,
}

// SAFETY: all zeros is an unused tally.
static TALLIES: [Tally; SLOTS] = unsafe { std::mem::zeroed() };

fn note<T>(address: *const T, is_write: bool) {
    let line = address.addr() / LINE;
    let start = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SLOTS.ilog2());
    let holds = |word: &AtomicUsize, value| {
        word.load(Relaxed) == value || word.compare_exchange(0, value, Relaxed, Relaxed).is_ok()
    };
    let mut probes = TALLIES[start..].iter().chain(&TALLIES[..start]);
    let tally = probes.find(|tally| holds(&tally.line, line) || tally.line.load(Relaxed) == line);
    let tally = tally.expect("the table has room for every line");
    // SAFETY: the call has no preconditions.
    if !holds(&tally.user, unsafe { libc::pthread_self() } as usize) {
        tally.user.store(SHARED, Relaxed);
        tally.writes.fetch_add(is_write.into(), Relaxed);
    }
}

/// The writes since the last call: in all, and to the line that took the most.
pub fn take_counts() -> [u64; 2] {
    let writes = TALLIES.iter().map(|tally| tally.writes.swap(0, Relaxed));
    writes.fold([0, 0], |[total, most], writes| {
        [total + writes, most.max(writes)]
    })
}

macro_rules! counted {
    ($name:ident $(<$pointee:ident>)?, $value:ty, $($update:ident)*) => {
        #[repr(transparent)]
        pub struct $name$(<$pointee>)?(atomic::$name$(<$pointee>)?);

        impl$(<$pointee>)? Default for $name$(<$pointee>)? {
            fn default() -> Self {
                Self(Default::default())
            }
        }

        #[allow(dead_code)]
        impl$(<$pointee>)? $name$(<$pointee>)? {
            pub fn new(value: $value) -> Self {
                Self(value.into())
            }

            pub fn as_ptr(&self) -> *mut $value {
                self.0.as_ptr()
            }

            pub fn load(&self, order: Ordering) -> $value {
                note(self, false);
                self.0.load(order)
            }

            pub fn store(&self, value: $value, order: Ordering) {
                note(self, true);
                self.0.store(value, order);
            }

            pub fn compare_exchange(
                &self, old: $value, new: $value, success: Ordering, failure: Ordering,
            ) -> Result<$value, $value> {
                note(self, true);
                self.0.compare_exchange(old, new, success, failure)
            }

            pub fn fetch_update(
                &self, set: Ordering, fetch: Ordering, mut f: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                self.0.fetch_update(set, fetch, |old| f(old).inspect(|_| note(self, true)))
            }

            pub fn update(
                &self, set: Ordering, fetch: Ordering, f: impl FnMut($value) -> $value,
            ) -> $value {
                note(self, true);
                self.0.update(set, fetch, f)
            }

            $(pub fn $update(&self, value: $value, order: Ordering) -> $value {
                note(self, true);
                self.0.$update(value, order)
            })*
        }
    };
}

counted!(AtomicBool, bool, swap);
counted!(AtomicPtr<T>, *mut T,);
counted!(AtomicU32, u32, swap fetch_add fetch_sub fetch_or);
counted!(AtomicU64, u64, fetch_add fetch_sub fetch_or fetch_and fetch_max);
