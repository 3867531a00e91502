//! Tasks, taskloops, taskgroups and task reductions.

use super::depend;
use super::flag::Flag;
use crate::settings;
use crate::state::plan::Iterations;
use crate::state::reduction::Descriptor;
use crate::state::slots::fits_slot;
use crate::state::task::Body;
use crate::state::taskgroup::Origin;
use crate::task::{
    self, CopyFunction, DependenceWait, Division, Event, Request, Taskloop, Undeferred,
};
use crate::thread::Thread;
use std::ffi::c_void;
use std::slice;

// The flags of a task or taskloop. `untied` and `mergeable` only permit what is never done here.
const FINAL: u32 = 1 << 1;
const DEPEND: u32 = 1 << 3;
const PRIORITY: u32 = 1 << 4;
const UP: u32 = 1 << 8;
const GRAINSIZE: u32 = 1 << 9;
const IF: u32 = 1 << 10;
const NOGROUP: u32 = 1 << 11;
const REDUCTION: u32 = 1 << 12;
const DETACH: u32 = 1 << 13;
const STRICT: u32 = 1 << 14;

fn clamp_priority(priority: i32) -> u32 {
    match priority {
        ..=0 => 0,
        _ => priority
            .min(settings::get().max_task_priority)
            .unsigned_abs(),
    }
}

/// Flags that rule out the shortest way of running a task.
pub const UNUSUAL: u32 = FINAL | DEPEND | PRIORITY | DETACH;

#[cfg(not(has_shortcuts))]
export!(with_caller "GOMP_task", "GOMP_2.0", task);
/// Older compilers pass fewer arguments, so each of the last three is read only if a flag says so.
pub unsafe extern "C" fn task(
    body: Body,
    data: *mut c_void,
    copy: Option<CopyFunction>,
    size: usize,
    alignment: usize,
    deferrable: Flag,
    flags: u32,
    depend: *const usize,
    priority: i32,
    detach: *mut usize,
) {
    let deferrable = deferrable.is_set();
    let is_in_final = || Thread::current().in_final();
    let is_plain =
        copy.is_none() && (flags & UNUSUAL == 0 || flags & UNUSUAL == FINAL && is_in_final());
    // SAFETY: the module's contract.
    unsafe {
        if is_plain {
            let stack = Thread::plain_stack().filter(|_| deferrable && fits_slot(size, alignment));
            if !stack.is_some_and(|stack| task::try_push(stack, body, data, size)) {
                task::spawn_plain(body, data, size, alignment, deferrable);
            }
        } else if let Some(undeferred) = create(
            body, data, copy, size, alignment, deferrable, flags, depend, priority, detach,
        ) {
            undeferred.run();
        }
    }
}

/// Apart from [`task`], so that a recursion does not keep its locals on the stack.
#[allow(clippy::too_many_arguments, reason = "they are those of `GOMP_task`")]
#[inline(never)]
unsafe fn create(
    body: Body,
    data: *mut c_void,
    copy: Option<CopyFunction>,
    size: usize,
    alignment: usize,
    deferrable: bool,
    flags: u32,
    depend: *const usize,
    priority: i32,
    detach: *mut usize,
) -> Option<Undeferred> {
    // SAFETY: the module's contract.
    unsafe {
        let dependences = (flags & DEPEND != 0).then(|| depend::decode(depend));
        let request = Request {
            copy,
            deferrable,
            is_final: flags & FINAL != 0,
            priority: if flags & PRIORITY != 0 {
                clamp_priority(priority)
            } else {
                0
            },
            dependences: dependences.as_ref().filter(|items| !items.is_empty()),
            detach: (flags & DETACH != 0).then_some(detach),
            owns_objects: copy.is_some(),
            ..Request::new(body, data, size, alignment)
        };
        task::create(Thread::current(), &request)
    }
}

macro_rules! export_taskloop {
    ($name:literal, $function:ident, $bound:ty, $iterations:expr) => {
        export!(with_caller $name, "GOMP_4.5", $function);
        unsafe extern "C" fn $function(
            body: Body,
            data: *mut c_void,
            copy: Option<CopyFunction>,
            size: usize,
            alignment: usize,
            flags: u32,
            amount: u64,
            priority: i32,
            start: $bound,
            end: $bound,
            step: $bound,
        ) {
            /// Apart, so that a recursion does not keep its locals on the stack.
            #[inline(never)]
            fn apart(begin: impl FnOnce() -> Option<Taskloop>) -> Option<Taskloop> {
                begin()
            }
            let begin = move || {
                let request = Request {
                    copy,
                    deferrable: flags & IF != 0,
                    is_final: flags & FINAL != 0,
                    priority: clamp_priority(priority),
                    owns_objects: copy.is_some(),
                    ..Request::new(body, data, size, alignment)
                };
                let iterations = $iterations(flags & UP != 0, start, end, step);
                // SAFETY: the module's contract.
                unsafe { begin_taskloop(&request, flags, amount, iterations) }
            };
            if let Some(taskloop) = apart(begin) {
                // SAFETY: the module's contract.
                unsafe { taskloop.finish() };
            }
        }
    };
}

export_taskloop!("GOMP_taskloop", taskloop, i64, |_, start, end, step| {
    Iterations::signed(start, end, step)
});
export_taskloop!("GOMP_taskloop_ull", taskloop_ull, u64, Iterations::unsigned);

/// # Safety
/// The module's contract.
unsafe fn begin_taskloop(
    request: &Request<'static>,
    flags: u32,
    amount: u64,
    iterations: Iterations,
) -> Option<Taskloop> {
    let division = match (flags & GRAINSIZE != 0, flags & STRICT != 0) {
        (true, true) => Division::StrictGrainsize(amount),
        (true, false) => Division::Grainsize(amount),
        (false, _) if amount == 0 => Division::Unspecified,
        (false, _) => Division::Tasks(amount),
    };
    // SAFETY: with reductions, their descriptor follows the two bounds in the data.
    unsafe {
        let descriptor = || Descriptor::new(request.data.cast::<*mut usize>().add(2).read());
        let group =
            (flags & NOGROUP == 0).then(|| (flags & REDUCTION != 0).then(descriptor).flatten());
        Taskloop::begin(Thread::current(), request, iterations, division, group)
    }
}

#[cfg(not(has_shortcuts))]
export!(with_caller "GOMP_taskwait", "GOMP_2.0", taskwait);
#[cfg(not(has_shortcuts))]
extern "C" fn taskwait() {
    match Thread::plain_stack() {
        Some(stack) => task::plain_taskwait(stack),
        None => task::taskwait_with_care(),
    }
}

export!(with_caller "GOMP_taskwait_depend", "GOMP_5.0", taskwait_depend);
unsafe extern "C" fn taskwait_depend(depend: *const usize) {
    /// Apart, so that a recursion does not keep the list on the stack.
    #[inline(never)]
    unsafe fn begin(depend: *const usize) -> Option<DependenceWait> {
        // SAFETY: the module's contract.
        DependenceWait::begin(Thread::current(), &unsafe { depend::decode(depend) })
    }
    // SAFETY: the module's contract.
    if let Some(wait) = unsafe { begin(depend) } {
        wait.finish(Thread::current());
    }
}

export!(with_caller "GOMP_taskwait_depend_nowait", "GOMP_5.1.1", taskwait_depend_nowait);
unsafe extern "C" fn taskwait_depend_nowait(depend: *const usize) {
    // SAFETY: the module's contract.
    let dependences = unsafe { depend::decode(depend) };
    task::spawn_closure(
        Thread::current(),
        crate::thread::caller(),
        &dependences,
        || {},
    );
}

export!(with_caller "GOMP_taskyield", "GOMP_3.0", taskyield);
extern "C" fn taskyield() {
    task::taskyield(Thread::current());
}

export!("GOMP_taskgroup_start", "GOMP_4.0", taskgroup_start);
extern "C" fn taskgroup_start() {
    task::open_group(Thread::current(), Origin::Construct);
}

export!(with_caller "GOMP_taskgroup_end", "GOMP_4.0", taskgroup_end);
extern "C" fn taskgroup_end() {
    task::close_group(Thread::current());
}

export!(
    "GOMP_taskgroup_reduction_register",
    "GOMP_5.0",
    reduction_register
);
unsafe extern "C" fn reduction_register(words: *mut usize) {
    // SAFETY: the module's contract.
    if let Some(descriptor) = unsafe { Descriptor::new(words) } {
        task::register_reductions(Thread::current(), descriptor);
    }
}

export!(
    "GOMP_taskgroup_reduction_unregister",
    "GOMP_5.0",
    reduction_unregister
);
unsafe extern "C" fn reduction_unregister(words: *mut usize) {
    // SAFETY: the module's contract: the program has merged the copies.
    unsafe { Descriptor::new(words).inspect(|descriptor| descriptor.free_copies()) };
}

export!("GOMP_task_reduction_remap", "GOMP_5.0", reduction_remap);
/// Replaces `count` addresses by those of this thread's copies, and puts the addresses of the first
/// `wanted` originals after them.
unsafe extern "C" fn reduction_remap(count: usize, wanted: usize, addresses: *mut usize) {
    // SAFETY: the module's contract.
    let addresses = unsafe { slice::from_raw_parts_mut(addresses, count + wanted) };
    let (copies, originals) = addresses.split_at_mut(count);
    for (index, address) in copies.iter_mut().enumerate() {
        let mapping = task::map_reduction(Thread::current(), *address);
        *address = mapping.private;
        if let Some(original) = originals.get_mut(index) {
            *original = mapping.original;
        }
    }
}

export!("omp_fulfill_event", "OMP_5.0.1", fulfill_event);
// gfortran passes the handle by value.
export!("omp_fulfill_event_", "OMP_5.0.1", fulfill_event);
unsafe extern "C" fn fulfill_event(handle: *const c_void) {
    if handle.is_null() {
        host_process::diagnostic::fatal(
            "omp_fulfill_event got a handle that no detach clause has set",
        );
    }
    // SAFETY: OpenMP lets an event be fulfilled once.
    unsafe { Event::from_handle(handle.expose_provenance()) }.fulfill();
}
