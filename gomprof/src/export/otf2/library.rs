//! The parts of the OTF2 library, version 3, that the export needs. It is opened only on demand.

use anyhow::{Context, Result};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io;

/// Its makers' name for it, and Debian's for 3.0 and for 3.2.
const NAMES: [&str; 3] = [
    "libotf2.so.10",
    "libopen-trace-format2.so.10",
    "libopen_trace_format2.so.10",
];

/// An archive, or one of its writers.
pub type Handle = *mut c_void;
type Text = *const c_char;

#[repr(C)]
pub struct FlushCallbacks {
    pub before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    pub after: Option<extern "C" fn(Handle, u8, u64) -> u64>,
}

macro_rules! functions {
    ($($field:ident = $symbol:literal ($($parameter:ty),*) -> $result:ty;)*) => {
        pub struct Library {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> $result,)*
            _loaded: libloading::Library,
        }

        impl Library {
            fn of(loaded: libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of OTF2 3's headers, and `loaded` outlives their use.
                unsafe { Ok(Self { $($field: *loaded.get($symbol)?,)* _loaded: loaded }) }
            }
        }
    };
}

functions! {
    describe_error = "OTF2_Error_GetDescription" (c_int) -> Text;
    open = "OTF2_Archive_Open" (Text, Text, u8, u64, u64, u8, u8) -> Handle;
    close = "OTF2_Archive_Close" (Handle) -> c_int;
    set_flush = "OTF2_Archive_SetFlushCallbacks" (Handle, &'static FlushCallbacks, Handle) -> c_int;
    set_serial = "OTF2_Archive_SetSerialCollectiveCallbacks" (Handle) -> c_int;
    open_event_files = "OTF2_Archive_OpenEvtFiles" (Handle) -> c_int;
    close_event_files = "OTF2_Archive_CloseEvtFiles" (Handle) -> c_int;
    open_definition_files = "OTF2_Archive_OpenDefFiles" (Handle) -> c_int;
    close_definition_files = "OTF2_Archive_CloseDefFiles" (Handle) -> c_int;
    event_writer = "OTF2_Archive_GetEvtWriter" (Handle, u64) -> Handle;
    close_event_writer = "OTF2_Archive_CloseEvtWriter" (Handle, Handle) -> c_int;
    definition_writer = "OTF2_Archive_GetDefWriter" (Handle, u64) -> Handle;
    close_definition_writer = "OTF2_Archive_CloseDefWriter" (Handle, Handle) -> c_int;
    global_writer = "OTF2_Archive_GetGlobalDefWriter" (Handle) -> Handle;
    count_events = "OTF2_EvtWriter_GetNumberOfEvents" (Handle, &mut u64) -> c_int;
    enter = "OTF2_EvtWriter_Enter" (Handle, Handle, u64, u32) -> c_int;
    leave = "OTF2_EvtWriter_Leave" (Handle, Handle, u64, u32) -> c_int;
    send = "OTF2_EvtWriter_MpiSend" (Handle, Handle, u64, u32, u32, u32, u64) -> c_int;
    receive = "OTF2_EvtWriter_MpiRecv" (Handle, Handle, u64, u32, u32, u32, u64) -> c_int;
    clock = "OTF2_GlobalDefWriter_WriteClockProperties" (Handle, u64, u64, u64, u64) -> c_int;
    string = "OTF2_GlobalDefWriter_WriteString" (Handle, u32, Text) -> c_int;
    node = "OTF2_GlobalDefWriter_WriteSystemTreeNode" (Handle, u32, u32, u32, u32) -> c_int;
    process = "OTF2_GlobalDefWriter_WriteLocationGroup" (Handle, u32, u32, u8, u32, u32) -> c_int;
    location = "OTF2_GlobalDefWriter_WriteLocation" (Handle, u64, u32, u8, u64, u32) -> c_int;
    region = "OTF2_GlobalDefWriter_WriteRegion"
        (Handle, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32) -> c_int;
    group = "OTF2_GlobalDefWriter_WriteGroup"
        (Handle, u32, u32, u8, u8, u32, u32, *const u64) -> c_int;
    comm = "OTF2_GlobalDefWriter_WriteComm" (Handle, u32, u32, u32, u32, u32) -> c_int;
}

impl Library {
    pub fn load() -> Result<Self> {
        // SAFETY: the library's initializers have no requirements.
        let open = |name: &&str| unsafe { libloading::Library::new(*name) }.ok();
        let loaded = NAMES.iter().find_map(open).with_context(|| {
            format!(
                "this export needs version 3 of the OTF2 library ({}): install otf2-tools, or add \
                 its folder to LD_LIBRARY_PATH",
                NAMES[0]
            )
        })?;
        Ok(Self::of(loaded)?)
    }

    pub fn check(&self, code: c_int) -> io::Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: the library has a description of each of its codes.
        let description = unsafe { CStr::from_ptr((self.describe_error)(code)) };
        Err(io::Error::other(description.to_string_lossy()))
    }
}

/// The library has printed why, if the handle is null.
pub fn handle(handle: Handle) -> io::Result<Handle> {
    match handle.is_null() {
        true => Err(io::Error::other("the OTF2 library failed")),
        false => Ok(handle),
    }
}
