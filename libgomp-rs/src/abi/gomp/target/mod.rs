//! Target constructs and offload images.

mod allocators;
mod constructs;
mod images;
mod interop;
mod maps;
