//! The calls that GCC emits for OpenACC's directives.

use host_process::diagnostic;

use crate::abi::array::array;
use crate::openacc::profiling::{Construct, Event, Span};
use crate::openacc::{DeviceType, SYNCHRONOUS, environment, host};

type Body = unsafe extern "C" fn(*const usize);

/// The variables of a directive, in parallel lists.
struct Clauses<'a> {
    addresses: &'a [usize],
    kinds: &'a [u16],
}

/// What a kind of clause says about its directive. The numbers are GCC's `gomp_map_kind`.
#[derive(PartialEq)]
enum Role {
    Enter,
    Exit,
    UseDevice,
    /// `firstprivate`, which takes the host's value on any device.
    Private,
    Other,
}

impl Clauses<'_> {
    /// # Safety
    /// Both lists have `count` entries.
    unsafe fn new(count: usize, addresses: *const usize, kinds: *const u16) -> Self {
        // SAFETY: the caller's contract.
        let (addresses, kinds) = unsafe { (array(addresses, count), array(kinds, count)) };
        Self { addresses, kinds }
    }

    fn roles(&self) -> impl Iterator<Item = Role> {
        self.kinds.iter().map(|kind| match kind & 0xff {
            0x00 | 0x01 | 0x50 | 0x80 | 0x81 => Role::Enter,
            0x02 | 0x07 | 0x17 | 0x51 | 0x82 | 0xd1 => Role::Exit,
            0x0c | 0x0d => Role::Private,
            0x0e | 0x10 => Role::UseDevice,
            _ => Role::Other,
        })
    }

    /// The flags are inverted. Each asks for the host: a false `if` clause, or a true `self`.
    fn use_data(&self, flags: i32) {
        let clauses = self.addresses.iter().zip(self.roles());
        let on_device = clauses.filter(|(_, role)| flags == !0 && *role != Role::Private);
        host::use_data(on_device.map(|(&address, _)| address));
    }
}

export_openacc!(parallel; "GOACC_2.0": GOACC_parallel; "GOACC_2.0.1": GOACC_parallel_keyed);
unsafe extern "C" fn parallel(
    flags: i32,
    body: Body,
    count: usize,
    addresses: *const usize,
    _sizes: usize,
    kinds: *const u16,
) {
    // SAFETY: GCC's lists.
    unsafe { Clauses::new(count, addresses, kinds) }.use_data(flags);
    if environment::get().is_debugging {
        diagnostic::warn(format_args!(
            "GOACC_parallel_keyed runs the region at {body:p} on the host, with {count} variables"
        ));
    }
    // SAFETY: the host's version of a region takes the host's addresses.
    Span::new(Event::COMPUTE, Construct::Parallel).around(|| unsafe { body(addresses) });
}

/// Exports a directive that only moves data. `$announce` takes its clauses and its queue.
macro_rules! export_data_directive {
    ($function:ident, $announce:expr; $($names:tt)+) => {
        export_openacc!($function; $($names)+);
        unsafe extern "C" fn $function(
            flags: i32,
            count: usize,
            addresses: *const usize,
            _sizes: usize,
            kinds: *const u16,
            queue: i32,
        ) {
            // SAFETY: GCC's lists.
            let clauses = unsafe { Clauses::new(count, addresses, kinds) };
            clauses.use_data(flags);
            ($announce)(&clauses, queue);
        }
    };
}

fn announce(start: Event, construct: Construct, queue: i32) {
    Span::new(start, construct).queued(queue).around(|| ());
}

/// An `enter data` or `exit data` directive, if the clause belongs to one.
fn announce_move(role: Role, queue: i32) -> bool {
    match role {
        Role::Enter => announce(Event::ENTER_DATA, Construct::EnterData, queue),
        Role::Exit => announce(Event::EXIT_DATA, Construct::ExitData, queue),
        _ => return false,
    }
    true
}

export_data_directive!(enter_data, |_, queue| announce_move(Role::Enter, queue);
    "GOACC_2.0.2": GOACC_enter_data);
export_data_directive!(exit_data, |_, queue| announce_move(Role::Exit, queue);
    "GOACC_2.0.2": GOACC_exit_data);
export_data_directive!(update, |_, queue| announce(Event::UPDATE, Construct::Update, queue);
    "GOACC_2.0": GOACC_update);

// GCC 11 and earlier leave it to the clauses to tell which directive it is.
export_data_directive!(enter_or_exit_data,
    |clauses: &Clauses, queue| clauses.roles().any(|role| announce_move(role, queue));
    "GOACC_2.0": GOACC_enter_exit_data);

// These two are given no queue.
export_data_directive!(declare, announce_declare; "GOACC_2.0.1": GOACC_declare);
fn announce_declare(clauses: &Clauses, _: i32) {
    for role in clauses.roles() {
        announce_move(role, SYNCHRONOUS);
    }
}

export_data_directive!(data_start, announce_data_start; "GOACC_2.0": GOACC_data_start);
fn announce_data_start(clauses: &Clauses, _: i32) {
    let construct = match clauses.roles().any(|role| role == Role::UseDevice) {
        true => Construct::HostData,
        false => Construct::Data,
    };
    announce(Event::ENTER_DATA, construct, SYNCHRONOUS);
}

export_openacc!(data_end; "GOACC_2.0": GOACC_data_end);
extern "C" fn data_end() {
    announce(Event::EXIT_DATA, Construct::Data, SYNCHRONOUS);
}

// Unlike the routines, these two directives do no harm where they have nothing to do.
export_openacc!(init; "GOACC_2.5": GOACC_init);
extern "C" fn init(number: i32, kind: DeviceType) {
    host::initialize(kind, number, Construct::Init);
}

export_openacc!(shutdown; "GOACC_2.5": GOACC_shutdown);
extern "C" fn shutdown(number: i32, kind: DeviceType) {
    host::shut_down(kind, number);
}

// GCC 5's regions ask for their place among the threads.
export!(only "GOACC_get_num_threads", "GOACC_2.0", thread_count);
extern "C" fn thread_count() -> i32 {
    1
}

export!(only "GOACC_get_thread_num", "GOACC_2.0", thread_number);
extern "C" fn thread_number() -> i32 {
    0
}
