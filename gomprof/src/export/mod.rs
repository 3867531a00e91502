//! A trace in other tools' formats.

pub mod csv;
pub mod dot;
pub mod perfetto;
