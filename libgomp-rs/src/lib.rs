//! An OpenMP runtime that replaces libgomp.
