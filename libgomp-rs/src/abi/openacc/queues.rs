//! Asynchronous queues. On the host everything has run by the time its call returns.

use host_process::diagnostic;

use crate::openacc::{SYNCHRONOUS, host};

/// The result is `acc_async_test`'s, and a wait's caller ignores it.
extern "C" fn all_are_done() -> i32 {
    1
}
export_openacc!(all_are_done;
    "OACC_2.0": acc_async_test_all acc_async_test_all_h_ acc_wait_all acc_wait_all_h_;
    "OACC_2.0.1": acc_async_wait_all);

export_openacc!(is_done;
    "OACC_2.0": acc_async_test acc_wait acc_wait_async acc_wait_all_async;
    "OACC_2.0.1": acc_async_wait);
extern "C" fn is_done(queue: i32) -> i32 {
    if queue < SYNCHRONOUS {
        diagnostic::fatal(format_args!("invalid async-argument: {queue}"));
    }
    all_are_done()
}

export_openacc!(fortran_is_done;
    "OACC_2.0": acc_async_test_h_ acc_wait_h_ acc_wait_async_h_ acc_wait_all_async_h_);
extern "C" fn fortran_is_done(queue: &i32) -> i32 {
    is_done(*queue)
}

export_openacc!(wait_directive; "GOACC_2.0": GOACC_wait);
extern "C" fn wait_directive() {
    host::initialize_implicitly();
}

export_openacc!(no_cuda_handle;
    "OACC_2.0": acc_get_current_cuda_device acc_get_current_cuda_context acc_get_cuda_stream);
extern "C" fn no_cuda_handle() -> usize {
    0
}

export_openacc!(set_cuda_stream; "OACC_2.0": acc_set_cuda_stream);
extern "C" fn set_cuda_stream(queue: i32, stream: usize) -> i32 {
    const INVALID: i32 = 0;
    const NOT_CUDA: i32 = -1;
    if queue < SYNCHRONOUS || stream == 0 {
        return INVALID;
    }
    host::initialize_implicitly();
    NOT_CUDA
}
