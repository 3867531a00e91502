//! The calls by which a program's constructors hand over its device code.

// The host is the only device, and it runs the host version of every region.
export!("GOMP_offload_register", "GOMP_4.0.1", ignore);
export!("GOMP_offload_unregister", "GOMP_4.0.1", ignore);
export!("GOMP_offload_register_ver", "GOMP_4.5", ignore);
export!("GOMP_offload_unregister_ver", "GOMP_4.5", ignore);
extern "C" fn ignore() {}
