//! Target constructs, offload images, and the calls of GCC's plugins.

mod allocators;
mod constructs;
mod images;
mod interop;
mod maps;
mod plugin;
