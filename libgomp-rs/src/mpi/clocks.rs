//! Measures how far each rank's clock is from rank 0's.
//!
//! Ranks form a binomial tree, so a job of n ranks takes log n steps. Each asks its parent for the
//! time, then answers its children. A reply was stamped after the question left and before the
//! reply came, which bounds the offset whatever the network does.

use super::library::{Library, Word, out};
use host_process::diagnostic;
use instr::Lane;
use instr::event::Kind;
use std::ffi::c_int;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

pub const SWITCH: &str = "GOMP_RS_MPI_SYNC";
const ROUNDS: usize = 10;
const TIME_OUT: Duration = Duration::from_secs(30);

/// What to add to a clock to get another, in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Offset {
    value: i64,
    error: i64,
}

/// A copy of `MPI_COMM_WORLD`, so that our messages never meet the program's.
pub struct Channel {
    comm: Word,
    rank: u32,
    ranks: u32,
}

impl Channel {
    /// # Safety
    /// MPI is initialized, and stays so until [`Channel::close`].
    pub unsafe fn open(library: &Library, rank: u32, ranks: u32) -> Self {
        let (mut comm, mut request): (Word, Word) = (0, 0);
        let arguments = [library.world, out(&mut comm), out(&mut request)];
        // SAFETY: the caller's contract. `comm` outlives the request.
        unsafe {
            library.functions.comm_idup.call(arguments);
            let start = Instant::now();
            if !complete(library, &mut request, || start.elapsed() > TIME_OUT) {
                diagnostic::warn(format_args!(
                    "rank {rank} is still waiting for the others in MPI_Init; to record only \
                     some ranks of a job, set {SWITCH}=false"
                ));
                complete(library, &mut request, || false);
            }
        }
        Self { comm, rank, ranks }
    }

    /// A number that all ranks of this job get, and no other job's. It is never 0.
    pub fn agree_on_job(&self, library: &Library) -> u64 {
        let mut job = RandomState::new().hash_one(now()) | 1;
        let arguments = [out(&mut job), size_of_val(&job), library.byte, 0, self.comm];
        // SAFETY: the size is that of `job`.
        unsafe { library.functions.bcast.call(arguments) };
        job
    }

    /// Every rank must call this, whether it has a lane or not.
    pub fn measure(&self, library: &Library, lane: Option<&Lane>) {
        let (offset, span) = match self.rank {
            0 => (Offset::default(), self.ranks.next_power_of_two()),
            rank => {
                let span = 1 << rank.trailing_zeros();
                (self.ask(library, rank - span), span)
            }
        };
        if let Some(lane) = lane {
            let (ticks, nanoseconds) = instr::clock::with_monotonic();
            let reference = nanoseconds.wrapping_add_signed(offset.value);
            lane.instant_at(ticks, Kind::MpiClock, [reference, offset.error as u64]);
        }
        let children = (0..span.ilog2()).rev().map(|bit| self.rank + (1 << bit));
        for child in children.filter(|&child| child < self.ranks) {
            for _ in 0..ROUNDS {
                self.receive(library, child);
                self.send(library, child, [now(), offset.value, offset.error]);
            }
        }
    }

    fn ask(&self, library: &Library, parent: u32) -> Offset {
        let (mut least, mut most, mut parents) = (i64::MIN, i64::MAX, Offset::default());
        for _ in 0..ROUNDS {
            let asked = now();
            self.send(library, parent, [0; 3]);
            let [time, value, error] = self.receive(library, parent);
            least = least.max(time - now());
            most = most.min(time - asked);
            parents = Offset { value, error };
        }
        // Ranks on one host read the same clock, so there the best guess is exact.
        let value = match (least..=most).contains(&0) {
            true => 0,
            false => least.midpoint(most),
        };
        Offset {
            value: parents.value + value,
            error: parents.error + (most - value).abs().max((value - least).abs()),
        }
    }

    fn send(&self, library: &Library, to: u32, mut message: [i64; 3]) {
        let (size, buffer) = (size_of_val(&message), out(&mut message));
        let arguments = [buffer, size, library.byte, to as Word, 0, self.comm];
        // SAFETY: the size is that of `message`.
        unsafe { library.functions.send.call(arguments) };
    }

    fn receive(&self, library: &Library, from: u32) -> [i64; 3] {
        let (mut message, mut request) = ([0; 3], 0 as Word);
        let (size, buffer) = (size_of_val(&message), out(&mut message));
        let (from, byte) = (from as Word, library.byte);
        // SAFETY: the size is that of `message`, which outlives the request.
        unsafe {
            let arguments = [buffer, size, byte, from, 0, self.comm, out(&mut request)];
            library.functions.irecv.call(arguments);
            complete(library, &mut request, || false);
        }
        message
    }

    /// # Safety
    /// The channel is not used again.
    pub unsafe fn close(&self, library: &Library) {
        let mut comm = self.comm;
        // SAFETY: the caller's contract.
        unsafe { library.functions.comm_free.call([out(&mut comm)]) };
    }
}

/// Waits, and says whether the request is done. `MPI_Wait` would spin through a whole time slice
/// when the other rank shares the core.
///
/// # Safety
/// `request` is active.
unsafe fn complete(library: &Library, request: &mut Word, gives_up: impl Fn() -> bool) -> bool {
    loop {
        let mut is_done: c_int = 0;
        let arguments = [out(request), out(&mut is_done), library.no_status()];
        // SAFETY: the caller's contract.
        unsafe { library.functions.test.call(arguments) };
        if is_done != 0 || gives_up() {
            return is_done != 0;
        }
        std::thread::yield_now();
    }
}

fn now() -> i64 {
    instr::clock::monotonic() as i64
}
