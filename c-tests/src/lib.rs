//! Builds and runs the test programs.
