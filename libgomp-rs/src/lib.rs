//! An OpenMP runtime that replaces libgomp.

#![allow(dead_code, unused_imports)]

mod device;
mod diagnostic;
mod memory;
mod settings;
