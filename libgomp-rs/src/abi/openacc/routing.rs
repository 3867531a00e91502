//! Each OpenACC symbol jumps through a word that its first call fills in, as the loader's lazy binding
//! does. So libgomp gets a call just as it was made, variadic or not.

use std::sync::atomic::{AtomicPtr, Ordering::Release};

use crate::openacc::delegation;

#[repr(C)]
pub struct Route {
    /// It comes first, for the assembly, whose load acquires it.
    target: AtomicPtr<()>,
    name: &'static str,
    on_host: *const (),
}

// SAFETY: `on_host` is the address of code.
unsafe impl Sync for Route {}

impl Route {
    pub const fn new(name: &'static str, on_host: *const ()) -> Self {
        Self {
            target: AtomicPtr::new(first_call as _),
            name,
            on_host,
        }
    }
}

define_forward!(first_call, resolve);

extern "C" fn resolve(route: &Route) -> *const () {
    let delegate = delegation::delegate_of(route.name);
    let target = delegate.map_or(route.on_host, std::ptr::with_exposed_provenance);
    route.target.store(target.cast_mut(), Release);
    target
}

/// `export_openacc!(f; "OACC_2.0": a b; "OACC_2.5": c)` has `f` serve these names on the host.
macro_rules! export_openacc {
    ($function:ident $(; $version:literal: $($name:ident)+)+) => {$($(
        #[allow(non_snake_case)]
        mod $name {
            use $crate::abi::openacc::routing::Route;

            static ROUTE: Route = Route::new(stringify!($name), super::$function as _);

            export!(only stringify!($name), $version, entry);
            #[unsafe(naked)]
            extern "C" fn entry() {
                #[cfg(target_arch = "x86_64")]
                std::arch::naked_asm!("lea r11, [rip + {}]", "jmp qword ptr [r11]", sym ROUTE);
                #[cfg(target_arch = "aarch64")]
                std::arch::naked_asm!(
                    "adrp x9, {0}", "add x9, x9, :lo12:{0}", "ldar x16, [x9]", "br x16", sym ROUTE
                );
            }
        }
    )+)+};
}
