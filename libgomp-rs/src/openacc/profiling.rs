//! OpenACC's profiling interface, version 2.6, with the events that libgomp has on the host.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{ptr, sync};

use host_process::fork::{Mutex, PerProcess};
use host_process::uncancellable::Uncancellable;
use host_process::{diagnostic, dynamic};

use super::{DeviceType, SYNCHRONOUS};

const VERSION: i32 = 201_711;
const UNKNOWN: i32 = -1;

/// `acc_event_t`. Each start that is named here has its end at the next number.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Event(u32);

impl Event {
    /// `acc_ev_none`, whose switch is that of all events.
    pub const ALL: Self = Self(0);
    pub const DEVICE_INIT: Self = Self(1);
    pub const ENTER_DATA: Self = Self(10);
    pub const EXIT_DATA: Self = Self(12);
    pub const UPDATE: Self = Self(14);
    pub const COMPUTE: Self = Self(16);
    const COUNT: usize = 26;
}

/// `acc_construct_t`. GCC does not tell `kernels` and `serial` from `parallel`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub enum Construct {
    Parallel = 0,
    Data = 3,
    EnterData = 4,
    ExitData = 5,
    HostData = 6,
    Init = 9,
    Update = 12,
    Routine = 15,
}

/// `acc_prof_info`.
#[repr(C)]
pub struct Position {
    event: Event,
    valid_bytes: i32,
    version: i32,
    device_type: DeviceType,
    device_number: i32,
    thread: i32,
    queue: [i64; 2],
    file_and_function: [*const c_char; 2],
    lines: [i32; 4],
}

/// `acc_event_info`, a union of which only `other_event` is filled in.
#[repr(C)]
pub struct Details {
    event: Event,
    valid_bytes: i32,
    construct: Construct,
    is_implicit: i32,
    /// What a tool stores at the start, it finds at the end.
    tool_data: *mut c_void,
    other_variants: [usize; 4],
}

/// `acc_api_info`.
#[repr(C)]
pub struct Api {
    api: i32,
    valid_bytes: i32,
    device_type: DeviceType,
    vendor: i32,
    handles: [*const c_void; 3],
}

pub type Callback = unsafe extern "C" fn(*mut Position, *mut Details, *mut Api);

struct Registration {
    callback: Callback,
    count: u64,
    is_enabled: bool,
}

struct Listeners {
    is_enabled: bool,
    registrations: Vec<Registration>,
}

const NO_LISTENERS: Listeners = Listeners {
    is_enabled: true,
    registrations: Vec::new(),
};

static LISTENERS: Mutex<[Listeners; Event::COUNT]> = Mutex::new([NO_LISTENERS; _]);
/// Spares a program without a tool that lock.
static HAS_TOOL: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
    static IS_EXCLUSIVE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on one thread at a time, as libgomp does its callbacks. It may be nested.
pub fn exclusively<T>(work: impl FnOnce() -> T) -> T {
    static LOCK: PerProcess<sync::Mutex<()>> = PerProcess::new();
    if IS_EXCLUSIVE.replace(true) {
        return work();
    }
    let (_uncancellable, _guard) = (Uncancellable::new(), host_process::lock(LOCK.get()));
    let result = work();
    IS_EXCLUSIVE.set(false);
    result
}

/// Whether this thread is within [`exclusively`].
pub fn is_exclusive() -> bool {
    IS_EXCLUSIVE.get()
}

/// OpenACC has a request for an unknown event ignored.
fn change(event: Event, change: impl FnOnce(&mut Listeners)) {
    if let Some(listeners) = LISTENERS.lock().get_mut(event.0 as usize) {
        change(listeners);
    }
}

impl Listeners {
    fn find(&mut self, callback: Callback) -> Option<&mut Registration> {
        let mut registrations = self.registrations.iter_mut();
        registrations.find(|it| ptr::fn_addr_eq(it.callback, callback))
    }
}

pub fn register(event: Event, callback: Callback) {
    HAS_TOOL.store(true, Relaxed);
    change(event, |listeners| match listeners.find(callback) {
        Some(registration) => registration.count += 1,
        None => listeners.registrations.push(Registration {
            callback,
            count: 1,
            is_enabled: true,
        }),
    });
}

pub fn unregister(event: Event, callback: Callback) {
    change(event, |listeners| {
        if let Some(registration) = listeners.find(callback) {
            registration.count -= 1;
        }
        listeners.registrations.retain(|it| it.count > 0);
    });
}

/// Switches one callback of `event` on or off, or else the event itself.
pub fn enable(event: Event, callback: Option<Callback>, is_enabled: bool) {
    change(event, |listeners| match callback {
        None => listeners.is_enabled = is_enabled,
        Some(callback) => {
            if let Some(registration) = listeners.find(callback) {
                registration.is_enabled = is_enabled;
            }
        }
    });
}

pub fn enable_for_this_thread(is_enabled: bool) {
    IS_MUTED.set(!is_enabled);
}

/// Has the tool at `path` register its callbacks.
pub fn load_tool(path: &CStr) {
    unsafe extern "C" {
        fn acc_prof_register();
        fn acc_prof_unregister();
        fn acc_prof_lookup();
    }
    type Routine = unsafe extern "C" fn();
    // SAFETY: the user named the library, and OpenACC gives its entry point this signature.
    unsafe {
        let tool = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        let entry = (!tool.is_null()).then(|| libc::dlsym(tool, c"acc_register_library".as_ptr()));
        let entry = entry.and_then(|it| {
            std::mem::transmute::<*mut c_void, Option<extern "C" fn(Routine, Routine, Routine)>>(it)
        });
        match entry {
            Some(entry) => entry(acc_prof_register, acc_prof_unregister, acc_prof_lookup),
            None => diagnostic::warn(format_args!(
                "ignoring {path:?} in ACC_PROFLIB: {}",
                dynamic::loader_error()
            )),
        }
    }
}

/// A start event and its end.
#[derive(Clone, Copy)]
pub struct Span {
    start: Event,
    construct: Construct,
    device_type: DeviceType,
    queue: i32,
    is_implicit: bool,
}

impl Span {
    pub fn new(start: Event, construct: Construct) -> Self {
        Self {
            start,
            construct,
            device_type: DeviceType::HOST,
            queue: SYNCHRONOUS,
            is_implicit: false,
        }
    }

    pub fn on(self, device_type: DeviceType) -> Self {
        Self {
            device_type,
            ..self
        }
    }

    pub fn queued(self, queue: i32) -> Self {
        Self { queue, ..self }
    }

    pub fn implicit(self, is_implicit: bool) -> Self {
        Self {
            is_implicit,
            ..self
        }
    }

    #[inline]
    pub fn around(self, work: impl FnOnce()) {
        let is_heard = || !IS_MUTED.get() && LISTENERS.lock()[Event::ALL.0 as usize].is_enabled;
        if !(HAS_TOOL.load(Relaxed) && is_heard()) {
            return work();
        }
        let tool_data = self.announce(self.start, ptr::null_mut());
        work();
        self.announce(Event(self.start.0 + 1), tool_data);
    }

    #[cold]
    fn announce(self, event: Event, tool_data: *mut c_void) -> *mut c_void {
        let mut position = Position {
            event,
            valid_bytes: size_of::<Position>() as i32,
            version: VERSION,
            device_type: self.device_type,
            device_number: 0,
            thread: UNKNOWN,
            queue: [self.queue.into(); _],
            file_and_function: [ptr::null(); _],
            lines: [UNKNOWN; _],
        };
        let mut details = Details {
            event,
            valid_bytes: offset_of!(Details, other_variants) as i32,
            construct: self.construct,
            is_implicit: self.is_implicit.into(),
            tool_data,
            other_variants: [0; _],
        };
        let mut api = Api {
            api: 0,
            valid_bytes: size_of::<Api>() as i32,
            device_type: self.device_type,
            vendor: UNKNOWN,
            handles: [ptr::null(); _],
        };
        exclusively(|| {
            let mut callbacks = enabled_callbacks(event);
            if event != self.start {
                callbacks.reverse();
            }
            for callback in callbacks {
                // SAFETY: the tool registered it for these three records.
                unsafe { callback(&raw mut position, &raw mut details, &raw mut api) };
            }
        });
        details.tool_data
    }
}

/// A copy, so that a callback may register others.
fn enabled_callbacks(event: Event) -> Vec<Callback> {
    let listeners = &LISTENERS.lock()[event.0 as usize];
    let registrations = listeners.registrations.iter();
    let enabled = registrations.filter(|it| listeners.is_enabled && it.is_enabled);
    enabled.map(|it| it.callback).collect()
}
