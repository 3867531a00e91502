//! Target constructs and offload images.

mod constructs;
mod images;
mod interop;
mod maps;
