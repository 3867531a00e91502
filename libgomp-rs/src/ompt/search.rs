//! Finds the tool: in the process, or else among `OMP_TOOL_LIBRARIES`.
//!
//! The log of `OMP_TOOL_VERBOSE_INIT` has libomp's words, which tools' scripts look for.

use super::records::Data;
use crate::settings;
use ctor::ctor;
use host_process::diagnostic;
use host_process::dynamic::{self, Module};
use host_process::modules::runtime_named;
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// OpenMP 5.2
const OPENMP_VERSION: u32 = 202111;
const RUNTIME_VERSION: &str = concat!("gomp-rs ", env!("CARGO_PKG_VERSION"), "\0");
const ENTRY: &CStr = c"ompt_start_tool";

/// `ompt_start_tool_result_t`
#[repr(C)]
pub struct Started {
    pub initialize: Option<extern "C" fn(look_up: *const (), c_int, &Data) -> c_int>,
    pub finalize: Option<extern "C" fn(&Data)>,
    pub data: Data,
}

/// Without these, the search asks nothing of the loader, whose lock another thread may hold.
static IS_IN_PROCESS: AtomicBool = AtomicBool::new(false);
static HAS_LIST: AtomicBool = AtomicBool::new(false);

// With this reference, a program that is linked to this library exports its own tool.
host_process::weak_symbol!(static OWN_TOOL: unsafe extern "C" fn() = "ompt_start_tool");

pub fn notice_module(module: Module) {
    // libomp's only calls the next.
    if module.defines(ENTRY.to_bytes()) && runtime_named(module.soname()).is_none() {
        IS_IN_PROCESS.store(true, Relaxed);
    }
}

#[ctor(unsafe)]
fn notice_earlier_modules() {
    // SAFETY: this is a constructor. The loader has set the variable.
    unsafe {
        if OWN_TOOL.is_some() {
            dynamic::modules().for_each(notice_module);
        }
    }
    HAS_LIST.store(std::env::var_os("OMP_TOOL_LIBRARIES").is_some(), Relaxed);
}

#[inline]
pub fn may_find_tool() -> bool {
    IS_IN_PROCESS.load(Relaxed) || HAS_LIST.load(Relaxed)
}

/// It is one of the C library's streams, so that its lines keep their place among the tool's.
struct Log(*mut libc::FILE, bool);

impl Log {
    fn open() -> Self {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
            static stderr: *mut libc::FILE;
        }
        let value = settings::variable("OMP_TOOL_VERBOSE_INIT").unwrap_or_default();
        let path = CString::new(value.as_bytes()).unwrap_or_default();
        // SAFETY: the C library has set both variables, and both arguments are C strings.
        let log = unsafe {
            match value.to_ascii_lowercase().as_bytes().trim_ascii() {
                b"" | b"disabled" => Self(std::ptr::null_mut(), false),
                b"stdout" => Self(stdout, false),
                b"stderr" => Self(stderr, false),
                _ => Self(libc::fopen(path.as_ptr(), c"we".as_ptr()), true),
            }
        };
        if log.1 && log.0.is_null() {
            let (path, error) = (value.display(), std::io::Error::last_os_error());
            diagnostic::warn(format_args!(
                "OMP_TOOL_VERBOSE_INIT: cannot write {path}: {error}"
            ));
        }
        log
    }

    fn write(&self, text: impl Display) {
        if !self.0.is_null() {
            let text = text.to_string();
            // SAFETY: the stream is open, and the text has that many bytes.
            unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), self.0) };
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if self.1 && !self.0.is_null() {
            // SAFETY: `open` opened it.
            unsafe { libc::fclose(self.0) };
        }
    }
}

fn is_enabled() -> bool {
    let value = settings::variable("OMP_TOOL").unwrap_or_default();
    match value.to_ascii_lowercase().as_bytes().trim_ascii() {
        b"" | b"enabled" => true,
        b"disabled" => false,
        _ => {
            let value = value.display();
            diagnostic::warn(format_args!(
                "OMP_TOOL is `{value}`, and not `enabled` or `disabled`: no tool is started"
            ));
            false
        }
    }
}

pub fn find() -> Option<&'static Started> {
    let log = Log::open();
    log.write("----- START LOGGING OF TOOL REGISTRATION -----\n");
    let found = match is_enabled() {
        true => find_in_process(&log).or_else(|| find_in_list(&log)),
        false => {
            log.write("OMP tool disabled.\n");
            None
        }
    };
    log.write(match found {
        Some(_) => "Success.\nTool was started and is using the OMPT interface.\n",
        None => "No OMP tool loaded.\n",
    });
    log.write("----- END LOGGING OF TOOL REGISTRATION -----\n");
    found
}

/// # Safety
/// `entry` is a tool's `ompt_start_tool`.
unsafe fn ask(entry: *const c_void) -> Option<&'static Started> {
    type Entry = extern "C" fn(u32, *const c_char) -> Option<&'static Started>;
    // SAFETY: the caller's contract.
    let entry = unsafe { std::mem::transmute::<*const c_void, Entry>(entry) };
    entry(OPENMP_VERSION, RUNTIME_VERSION.as_ptr().cast())
}

fn find_in_process(log: &Log) -> Option<&'static Started> {
    log.write("Search for OMP tool in current address space... ");
    // SAFETY: what is found has that name. The program must not take an error for its own.
    let found = IS_IN_PROCESS.load(Relaxed).then(|| unsafe {
        let entry = libc::dlsym(libc::RTLD_DEFAULT, ENTRY.as_ptr());
        libc::dlerror();
        (!entry.is_null()).then(|| ask(entry))?
    });
    let found = found.flatten();
    if found.is_none() {
        log.write("Failed.\n");
    }
    found
}

fn find_in_list(log: &Log) -> Option<&'static Started> {
    let list = settings::variable("OMP_TOOL_LIBRARIES").unwrap_or_default();
    match list.is_empty() {
        true => log.write("No OMP_TOOL_LIBRARIES defined.\n"),
        false => log.write(format_args!(
            "Searching tool libraries...\nOMP_TOOL_LIBRARIES = {}\n",
            list.display()
        )),
    }
    let mut problems = Vec::new();
    let paths = list.as_bytes().split(|&it| it == b':');
    let found = paths.filter(|it| !it.is_empty()).find_map(|path| {
        let found = find_in_library(OsStr::from_bytes(path), log);
        found.unwrap_or_else(|problem| {
            log.write(format_args!("Failed: {problem}\n"));
            problems.push(problem);
            None
        })
    });
    if found.is_none() {
        log.write("...searching tool libraries failed.\n");
        if !problems.is_empty() {
            diagnostic::warn(format_args!("OMP_TOOL_LIBRARIES: {}", problems.join("; ")));
        }
    }
    found
}

fn find_in_library(path: &OsStr, log: &Log) -> Result<Option<&'static Started>, String> {
    let (name, text) = (
        path.display(),
        CString::new(path.as_bytes()).unwrap_or_default(),
    );
    // SAFETY: the user has named the library as a tool. Each result is tested before it is used.
    let found = unsafe {
        let unless_null = |result: *mut c_void| match result.is_null() {
            true => Err(dynamic::loader_error()),
            false => Ok(result),
        };
        log.write(format_args!("Opening {name}... "));
        let library = unless_null(libc::dlopen(text.as_ptr(), libc::RTLD_LAZY))?;
        log.write(format_args!(
            "Success.\nSearching for ompt_start_tool in {name}... "
        ));
        ask(unless_null(libc::dlsym(library, ENTRY.as_ptr()))?)
    };
    if found.is_none() {
        log.write("Found but not using the OMPT interface.\nContinuing search...\n");
    }
    Ok(found)
}
