//! Gives a module that has another OpenACC runtime, such as NVIDIA's, that one's routines back.
//!
//! A preload takes `acc_deviceptr` from it, but not the calls that its compiler emits, so the
//! routines would know nothing of the data that the directives have moved.

use host_process::diagnostic;
use host_process::dynamic::{self, Module};
use host_process::modules::runtime_named;

/// Every OpenACC runtime has it.
const LANDMARK: &[u8] = b"acc_get_device_type";

fn is_openaccs(name: &[u8]) -> bool {
    name.starts_with(b"acc_") || name.starts_with(b"GOACC_")
}

pub fn notice_module(module: Module) {
    if !module.defines(LANDMARK) && !module.imports().any(|it| is_openaccs(it.name)) {
        return;
    }
    let mut in_reach = std::iter::once(module).chain(module.libraries());
    let runtime = in_reach.find(|it| it.defines(LANDMARK));
    let Some(runtime) = runtime.filter(|it| runtime_named(it.soname()) != Some("libgomp")) else {
        return;
    };
    let bindings = module.bindings().filter(|it| is_openaccs(it.symbol.name));
    let patches = bindings.filter_map(|it| {
        let function = runtime.functions_named(it.symbol.name).next()?;
        Some(it.redirect(function.address()))
    });
    // SAFETY: the loader would have chosen these functions but for this library.
    if let Err(error) = unsafe { dynamic::apply(patches.collect()) } {
        diagnostic::fatal(format_args!(
            "cannot keep out of the OpenACC runtime in {}: {error}; run this program without gomp-rs",
            runtime.path().to_string_lossy()
        ));
    }
}
