//! The calls that GCC emits for constructs. Their layouts are known here and nowhere else: flags,
//! copy functions, loop bounds, dependence arrays, reduction descriptors and map lists.

mod critical;
pub mod depend;
mod flag;
mod loops;
mod masked;
mod ordered;
mod parallel;
mod reduction;
mod request;
mod sections;
#[cfg(has_shortcuts)]
mod shortcuts;
mod static_loops;
mod target;
mod taskloop;
mod tasks;
