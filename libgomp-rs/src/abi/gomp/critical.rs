//! Critical sections, and the lock for `atomic` and reductions.

use crate::locks;
use crate::sync::lock::Lock;
use crate::sync::primitive::Line;
use crate::thread::{Thread, announce};
use crate::tool::LockKind;

// SAFETY: a free lock is all zeros.
static UNNAMED_CRITICAL: Line<Lock> = unsafe { std::mem::zeroed() };

export!(with_caller "GOMP_critical_start", "GOMP_1.0", critical_start);
extern "C" fn critical_start() {
    named_critical_start(&UNNAMED_CRITICAL);
}

export!("GOMP_critical_end", "GOMP_1.0", critical_end);
extern "C" fn critical_end() {
    release(&UNNAMED_CRITICAL);
}

export!(with_caller "GOMP_critical_name_start", "GOMP_1.0", named_critical_start);
export!("GOMP_critical_name_end", "GOMP_1.0", release);
/// GCC gives each name a zeroed word, which has room for the lock itself.
extern "C" fn named_critical_start(lock: &Lock) {
    locks::acquire(Thread::current(), lock, LockKind::Critical);
}

export!(with_caller "GOMP_atomic_start", "GOMP_1.0", locks::begin_atomic);
export!("GOMP_atomic_end", "GOMP_1.0", locks::end_atomic);

export!(with_caller "GOMP_reduction_start", "GOMP_6.0.2", begin_reduction);
/// The lock is the one that older compilers' code takes for the same merge.
extern "C" fn begin_reduction() {
    locks::begin_atomic();
    announce!(Thread::current(), reduction_begin(false));
}

export!("GOMP_reduction_end", "GOMP_6.0.2", end_reduction);
extern "C" fn end_reduction() {
    announce!(Thread::current(), reduction_end(false));
    locks::end_atomic();
}

extern "C" fn release(lock: &Lock) {
    locks::release(Thread::current(), lock);
}
