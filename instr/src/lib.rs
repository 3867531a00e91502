//! Events, their recording and the trace format.

pub mod event;
