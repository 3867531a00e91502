//! Records a program's MPI calls, which `mpi-layer` hands over.
//!
//! A call's arguments are examined only after it has succeeded, when they are known to be valid.
//! So a program that handles MPI's errors sees no error of ours.

mod calls;
mod clocks;
mod library;
mod members;
mod newer_calls;
mod record;
mod requests;

pub use newer_calls::notice_module;

use crate::settings;
use crate::thread::Thread;
use calls::{Description, Shape};
use clocks::Channel;
use host_process::diagnostic;
use instr::event::Kind;
use instr::recorder;
use library::{Finder, Function, Library, MAX_ARGUMENTS, SUCCESS, Word, out};
use members::Directory;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The layer's `struct function`: one of its entry points.
#[repr(C)]
struct Entry {
    name: *const c_char,
    next: AtomicPtr<std::ffi::c_void>,
    /// Null, or never freed. Stored with Release and loaded with Acquire.
    known: AtomicPtr<Known>,
}

/// The layer's `struct polls`: a thread's tests that found nothing, and are not yet recorded.
#[repr(C)]
struct Polls {
    count: u64,
    ticks: u64,
    /// When the latest returned.
    latest: u64,
}

/// The layer's `struct call`.
#[repr(C)]
pub struct Call<'a> {
    entry: &'a Entry,
    find: Finder,
    polls: &'a mut Polls,
    caller: u64,
    arguments: [Word; MAX_ARGUMENTS],
}

struct Known {
    name: u64,
    description: Description,
}

/// What a process has from `MPI_Init` on, if it records.
struct Job {
    library: Library,
    directory: Directory,
    requests: requests::Table,
    channel: Option<Channel>,
}

static JOB: OnceLock<Job> = OnceLock::new();

impl Entry {
    #[inline]
    fn known(&self) -> &'static Known {
        // SAFETY: the field's invariant.
        unsafe { self.known.load(Ordering::Acquire).as_ref() }.unwrap_or_else(|| self.learn())
    }

    #[cold]
    fn learn(&self) -> &'static Known {
        // SAFETY: the layer gives a string literal.
        let name = unsafe { CStr::from_ptr(self.name) };
        let known = Box::leak(Box::new(Known {
            name: recorder::name_id(name.to_bytes()).into(),
            description: calls::describe(&name.to_string_lossy()),
        }));
        self.known.store(known, Ordering::Release);
        known
    }
}

impl Call<'_> {
    /// Makes the call, and records it.
    ///
    /// # Safety
    /// The program's arguments are valid for the call, or MPI refuses them.
    pub unsafe fn make(&mut self) -> c_int {
        let known = self.entry.known();
        // SAFETY: the caller's contract.
        unsafe {
            match (known.description.shape, JOB.get()) {
                (Shape::Init, None) => self.initialize(),
                (Shape::Init, _) | (_, None) => self.forward(),
                (Shape::Finalize, Some(job)) => self.finalize(job, known),
                (Shape::Abort, Some(_)) => {
                    if let Some(lane) = Thread::current().lane() {
                        lane.instant(Kind::MpiStop, [1]);
                    }
                    recorder::flush();
                    self.forward()
                }
                (_, Some(job)) => record::make(self, job, known),
            }
        }
    }

    /// # Safety
    /// As [`Call::make`].
    #[inline]
    unsafe fn forward(&self) -> c_int {
        // SAFETY: the layer has found the next definition before it hands a call over.
        unsafe {
            let next = Function::at(self.entry.next.load(Ordering::Relaxed));
            next.unwrap_unchecked().call(self.arguments)
        }
    }

    /// # Safety
    /// As [`Call::make`].
    #[cold]
    unsafe fn initialize(&self) -> c_int {
        // SAFETY: the caller's contract.
        let result = unsafe { self.forward() };
        // The runtime starts only now, since MPI may have bound the process.
        let lane = Thread::current().lane();
        if result != SUCCESS || !recorder::is_started() {
            return result;
        }
        let Some(library) = Library::detect(self.find) else {
            diagnostic::warn(
                "MPI calls are not recorded: the library's binary interface is not Open MPI's, MPICH's or MPI 5's",
            );
            return result;
        };
        let (mut rank, mut ranks) = (0_u32, 0_u32);
        let (functions, world) = (&library.functions, library.world);
        // SAFETY: MPI is initialized, and `finalize` closes the channel.
        let (directory, channel) = unsafe {
            functions.comm_rank.call([world, out(&mut rank)]);
            functions.comm_size.call([world, out(&mut ranks)]);
            let synchronizes = settings::get().mpi_sync;
            let channel = synchronizes.then(|| Channel::open(&library, rank, ranks));
            (Directory::new(&library, ranks), channel)
        };
        let job = channel.as_ref().map_or(0, |channel| {
            channel.measure(&library, lane);
            channel.agree_on_job(&library)
        });
        if let Some(lane) = lane {
            lane.instant(Kind::MpiStart, [job, rank.into(), ranks.into()]);
        }
        // A rank that dies at once can then still be told from another job's.
        recorder::flush();
        JOB.get_or_init(|| Job {
            library,
            directory,
            requests: requests::Table::default(),
            channel,
        });
        result
    }

    /// # Safety
    /// As [`Call::make`].
    #[cold]
    unsafe fn finalize(&self, job: &Job, known: &Known) -> c_int {
        static IS_FINALIZED: std::sync::Once = std::sync::Once::new();
        let lane = Thread::current().lane();
        if let Some(lane) = lane {
            lane.instant(Kind::MpiStop, [0]);
            lane.begin(Kind::Mpi, [self.caller, known.name]);
        }
        IS_FINALIZED.call_once(|| {
            if let Some(channel) = &job.channel {
                channel.measure(&job.library, lane);
                // SAFETY: this runs once.
                unsafe { channel.close(&job.library) };
            }
        });
        // The launcher may end a rank at any time from here on.
        recorder::flush();
        // SAFETY: the caller's contract.
        let result = unsafe { self.forward() };
        if let Some(lane) = lane {
            lane.end(Kind::Mpi, []);
        }
        result
    }
}
