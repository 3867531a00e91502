//! The lock routines.

use crate::locks::{self, NestLock, Owner};
use crate::sync::lock::Lock;
use crate::thread::Thread;
use crate::tool::LockKind;
use std::mem::MaybeUninit;

/// Exports a lock routine for C and for Fortran, each now and as it was in OpenMP 2.5.
macro_rules! export_lock_routine {
    ($name:literal, $all:path) => {
        export_lock_routine!($name, $all, $all, $all);
    };
    ($name:literal, $c:path, $fortran:path, $old:path) => {
        export!(with_caller $name, "OMP_3.0", $c);
        export!(with_caller concat!($name, "_"), "OMP_3.0", $fortran);
        export!(old_with_caller $name, "OMP_1.0", $old);
        export!(old_with_caller concat!($name, "_"), "OMP_1.0", $old);
    };
}

export_lock_routine!("omp_init_lock", init::<Lock>);
extern "C" fn init<L: Default>(lock: &mut MaybeUninit<L>) {
    lock.write(L::default());
}

export_lock_routine!("omp_destroy_lock", destroy_inline);
extern "C" fn destroy_inline() {}

export_lock_routine!("omp_set_lock", set);
extern "C" fn set(lock: &Lock) {
    locks::acquire(Thread::current(), lock, LockKind::Lock);
}

export_lock_routine!("omp_unset_lock", unset);
extern "C" fn unset(lock: &Lock) {
    locks::release(Thread::current(), lock);
}

export_lock_routine!("omp_test_lock", test);
extern "C" fn test(lock: &Lock) -> i32 {
    locks::try_acquire(Thread::current(), lock, LockKind::Lock).into()
}

/// Fortran's nest locks, and C's old ones, have only 8 bytes. They hold a pointer.
type Boxed = Box<NestLock>;

export_lock_routine!(
    "omp_init_nest_lock",
    init::<NestLock>,
    init::<Boxed>,
    init::<Boxed>
);

export_lock_routine!(
    "omp_destroy_nest_lock",
    destroy_inline,
    destroy_boxed,
    destroy_boxed
);
extern "C" fn destroy_boxed(lock: &mut Option<Boxed>) {
    *lock = None;
}

export_lock_routine!("omp_set_nest_lock", set_nested, set_boxed, set_old);
extern "C" fn set_nested(lock: &NestLock) {
    lock.acquire(Thread::current(), Owner::Task, true);
}

extern "C" fn set_boxed(lock: &&NestLock) {
    set_nested(lock);
}

extern "C" fn set_old(lock: &&NestLock) {
    lock.acquire(Thread::current(), Owner::Thread, true);
}

export_lock_routine!(
    "omp_unset_nest_lock",
    unset_nested,
    unset_boxed,
    unset_boxed
);
extern "C" fn unset_nested(lock: &NestLock) {
    lock.release(Thread::current());
}

extern "C" fn unset_boxed(lock: &&NestLock) {
    unset_nested(lock);
}

export_lock_routine!("omp_test_nest_lock", test_nested, test_boxed, test_old);
extern "C" fn test_nested(lock: &NestLock) -> u32 {
    lock.acquire(Thread::current(), Owner::Task, false)
}

extern "C" fn test_boxed(lock: &&NestLock) -> u32 {
    test_nested(lock)
}

extern "C" fn test_old(lock: &&NestLock) -> u32 {
    lock.acquire(Thread::current(), Owner::Thread, false)
}

// One kind of lock serves every hint, so the second argument goes unread.
export!("omp_init_lock_with_hint", "OMP_4.5", init::<Lock>);
export!("omp_init_lock_with_hint_", "OMP_4.5", init::<Lock>);
export!("omp_init_nest_lock_with_hint", "OMP_4.5", init::<NestLock>);
export!("omp_init_nest_lock_with_hint_", "OMP_4.5", init::<Boxed>);
