//! Which Fortran scalars came from an OpenMP allocator.
//!
//! A scalar has no descriptor in which gfortran could note that `deallocate` must call `omp_free`
//! rather than `free`, so it asks the runtime to remember.

use std::collections::BTreeSet;

use host_process::fork::{Guard, Mutex};

fn addresses() -> Guard<'static, BTreeSet<usize>> {
    static ADDRESSES: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    ADDRESSES.lock()
}

pub fn remember(address: usize) {
    if address != 0 {
        addresses().insert(address);
    }
}

/// Whether `address` was remembered. It is asked just before the memory is freed.
pub fn forget(address: usize) -> bool {
    addresses().remove(&address)
}
