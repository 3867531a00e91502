//! `libgomp_rs_mpi.so`. All of it is in `layer.c`, which needs return addresses and weak symbols.
