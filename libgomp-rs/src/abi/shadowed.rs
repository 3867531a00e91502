//! Says so if this library is loaded, but the loader gives its calls to another libgomp.

use crate::diagnostic;
use std::ffi::CStr;

/// The file that the loader takes `symbol` from.
fn provider(symbol: &CStr) -> Option<&'static CStr> {
    // SAFETY: zero is a valid `Dl_info`, and no library is unloaded while constructors run.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let address = libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr());
        (libc::dladdr(address, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn check() {
        // Tracing tools wrap the calls that programs make, but not those of libgomp's plugins.
        if let Some(first) = provider(c"GOMP_PLUGIN_debug")
            && Some(first) != provider(c"gomp_rs_instr_set")
        {
            diagnostic::warn(format_args!(
                "OpenMP calls go to {}, which was loaded first; start the program with \
                 `gomprof exec` to use this runtime",
                first.to_string_lossy()
            ));
        }
    }
    check
};
