//! Reads GCC's arrays of `depend` items.

use crate::task::Dependences;
use host_process::diagnostic;
use instr::event::DependenceKind::{self, AllMemory, In, InOutSet, Out};
use std::slice;

/// An `omp_depend_t`.
#[repr(C)]
struct DependObject {
    address: usize,
    kind: usize,
}

/// The array is `[total, outs, addresses...]`, or with any kind of OpenMP 5
/// `[0, total, outs, mutexinoutsets, ins, addresses..., depend objects...]`.
///
/// # Safety
/// `array` is null, or laid out so.
#[inline]
pub unsafe fn decode<T>(array: *const T) -> Dependences {
    let (words, mut dependences) = (array.cast::<usize>(), Dependences::default());
    if words.is_null() {
        return dependences;
    }
    // SAFETY: the caller's contract.
    unsafe {
        let word = |index| words.add(index).read();
        // Exclusion in the order of creation is one way to make tasks exclusive.
        let (total, outs, ins, first) = match word(0) {
            0 if word(1) == 0 => return dependences,
            0 => (word(1), word(2) + word(3), word(4), 5),
            total => (total, word(1), total - word(1), 2),
        };
        for (index, &item) in slice::from_raw_parts(words.add(first), total)
            .iter()
            .enumerate()
        {
            if index < outs {
                dependences.push(item, writer_of(item));
            } else if index < outs + ins {
                dependences.push(item, In);
            } else {
                push_object(&mut dependences, &*(item as *const DependObject));
            }
        }
    }
    dependences
}

/// # Safety
/// `list` points to `count` objects of type `omp_depend_t`, if `count` is positive.
pub unsafe fn decode_objects<T>(count: i32, list: *const T) -> Dependences {
    let mut dependences = Dependences::default();
    for index in 0..usize::try_from(count).unwrap_or(0) {
        // SAFETY: the caller's contract.
        push_object(&mut dependences, unsafe {
            &*list.cast::<DependObject>().add(index)
        });
    }
    dependences
}

/// GCC spells `omp_all_memory` as a write to the null address.
fn writer_of(address: usize) -> DependenceKind {
    if address == 0 { AllMemory } else { Out }
}

fn push_object(dependences: &mut Dependences, object: &DependObject) {
    const IN: usize = 1;
    const OUT: usize = 2;
    const MUTEXINOUTSET: usize = 4;
    const INOUTSET: usize = 5;
    let kind = match object.kind {
        IN => In,
        OUT..=MUTEXINOUTSET => writer_of(object.address),
        INOUTSET => InOutSet,
        kind => diagnostic::fatal(format_args!(
            "a depend object has the unknown kind {}: it was destroyed or never initialized",
            kind.cast_signed()
        )),
    };
    dependences.push(object.address, kind);
}
