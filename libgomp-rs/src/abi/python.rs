//! The calls of the Python package, `python/gomp_rs`.

use crate::settings;
use crate::thread::Thread;
use crate::trace::{self, Tracer, blocks};
use instr::event::Mark;
use instr::recorder;
use std::ffi::{CStr, c_char};
use std::io;
use std::os::unix::ffi::OsStrExt;

/// Room for a call's text, which is cut to fit and ends with a nul.
type Text = [u8; 4096];
const FAILED: i64 = -1;

/// Gives a call's text and number, or else its error and [`FAILED`].
fn answer(text: &mut Text, result: io::Result<(&[u8], i64)>) -> i64 {
    let message = result.as_ref().err().map(io::Error::to_string);
    let (bytes, number) = result.unwrap_or((message.as_deref().unwrap_or("").as_bytes(), FAILED));
    let length = bytes.len().min(text.len() - 1);
    text[..length].copy_from_slice(&bytes[..length]);
    text[length] = 0;
    number
}

export!(only "gomp_rs_python_version", "GOMP_RS_PRIVATE", version);
extern "C" fn version(text: &mut Text) -> i64 {
    answer(text, Ok((env!("CARGO_PKG_VERSION").as_bytes(), 0)))
}

export!(only "gomp_rs_python_leader", "GOMP_RS_PRIVATE", leader);
/// Gives the value of the variable by which new processes find this one's leader.
extern "C" fn leader(text: &mut Text) -> i64 {
    answer(text, blocks::leader_address().map(|it| (it.as_bytes(), 0)))
}

export!(only "gomp_rs_python_begin", "GOMP_RS_PRIVATE", begin);
/// Begins a block and gives 1, or gives 0 if the process is being recorded already.
extern "C" fn begin(text: &mut Text) -> i64 {
    // A trace that the environment names is opened here, and so comes first.
    let thread = Thread::current();
    let has_begun = blocks::begin().map(|block| block.is_some());
    thread.refresh_recording();
    if let (Ok(true), Some(tracer)) = (&has_begun, thread.tracer()) {
        tracer.mark(Mark::ParallelStart);
    }
    answer(text, has_begun.map(|it| (&[][..], it.into())))
}

export!(only "gomp_rs_python_end", "GOMP_RS_PRIVATE", end);
/// Ends the block that this process leads, if there is one, and gives its trace.
extern "C" fn end(text: &mut Text) -> i64 {
    let trace = blocks::own().map(|block| {
        let thread = Thread::current();
        thread.refresh_recording();
        thread.tracer().inspect(|tracer| tracer.end_block());
        blocks::end(thread.tracer());
        thread.refresh_recording();
        block.trace()
    });
    answer(
        text,
        Ok((trace.unwrap_or_default().as_os_str().as_bytes(), 0)),
    )
}

export!(only "gomp_rs_python_position", "GOMP_RS_PRIVATE", position);
/// Gives the file that the process is recorded into, and the nanoseconds since that began.
extern "C" fn position(text: &mut Text) -> i64 {
    let position =
        recorder::position().ok_or_else(|| io::Error::other("no trace is being written"));
    let as_answer = |(path, time): (&'static std::path::Path, u64)| {
        (path.as_os_str().as_bytes(), time.cast_signed())
    };
    answer(text, position.map(as_answer))
}

export!(only "gomp_rs_python_join", "GOMP_RS_PRIVATE", join);
/// Has a forked worker recorded from now on if its leader is, even if it never opens a region.
extern "C" fn join() {
    if blocks::is_in_block() {
        Thread::current().refresh_recording();
    }
}

/// Unless that is recorded, a span is no OpenMP call, after which the variables would be fixed.
fn tracer() -> Option<&'static Tracer> {
    let is_wanted = || settings::samples_if_recorded(blocks::is_in_block()).is_some();
    let thread = (trace::is_on() || is_wanted()).then(Thread::current)?;
    thread.refresh_recording();
    thread.tracer()
}

export!(only "gomp_rs_python_begin_span", "GOMP_RS_PRIVATE", begin_span);
/// # Safety
/// `position` is a C string, in the form of an [`instr::Position`].
unsafe extern "C" fn begin_span(name: u32, position: *const c_char) {
    // SAFETY: the caller's contract.
    let position = unsafe { CStr::from_ptr(position) };
    tracer().inspect(|tracer| tracer.begin_span(name, position.to_str().unwrap_or_default()));
    instr::python::set_span(name);
}

export!(only "gomp_rs_python_end_span", "GOMP_RS_PRIVATE", end_span);
/// `outer` is the name of the span that the thread is still in, or 0.
extern "C" fn end_span(name: u32, outer: u32) {
    instr::python::set_span(outer);
    tracer().inspect(|tracer| tracer.end_span(name));
}
