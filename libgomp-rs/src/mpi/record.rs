//! Makes one MPI call, and records its time and its messages.

use super::calls::{RequestKind, Requests, Shape, Share, Which};
use super::library::{SUCCESS, StatusBuffer, Word, out, read};
use super::members::Members;
use super::requests::{Message, Purpose, Request};
use super::{Call, Job, Known, Polls};
use crate::thread::Thread;
use instr::event::Kind;
use instr::{Lane, clock};
use smallvec::SmallVec;
use std::ffi::c_int;

/// Tests that find nothing are recorded as one event, once they have taken this long in all.
const POLLING_MICROSECONDS: u64 = 100;

/// Requests that we know, in the order of their indices in the call's array.
type Watched = SmallVec<[(usize, Request); 8]>;

/// # Safety
/// As [`Call::make`].
#[inline]
pub(super) unsafe fn make(call: &mut Call, job: &Job, known: &Known) -> c_int {
    let (shape, found) = (known.description.shape, known.description.found);
    let lane = Thread::current().lane();
    let mut start = clock::now();
    // A call that may wait is recorded first, so that the trace of a hang shows it.
    if let (Some(lane), None) = (lane, found) {
        begin(lane, start, call.caller, known);
    }
    let (mut watched, mut statuses) = (Watched::new(), SmallVec::new());
    // SAFETY: the caller's contract. `statuses` outlives its use as an argument.
    let result = unsafe {
        prepare(call, job, shape, &mut watched, &mut statuses);
        call.forward()
    };
    let end = clock::now();
    let (mut polls, mut is_news) = (0, result == SUCCESS);
    if let Some(found) = found {
        // SAFETY: a call that succeeded has set its flag.
        is_news = is_news && unsafe { read::<c_int>(call.arguments[found], 0) } != 0;
        let Some((count, ticks)) = call.polls.add(start, end, !is_news && result == SUCCESS) else {
            return result;
        };
        (polls, start) = (count, end.saturating_sub(ticks));
        if let Some(lane) = lane {
            begin(lane, start, call.caller, known);
        }
    }
    let mut outcome = Outcome {
        call,
        job,
        lane,
        is_large: known.description.is_large,
        times: [start, end],
        peer: None,
        bytes: 0,
        ranks: 0,
    };
    if is_news {
        // SAFETY: the call has succeeded.
        unsafe { outcome.examine(shape, &watched) };
    } else if result != SUCCESS {
        // MPI may have freed any of them, and a handle must not outlive its request.
        let mut entries = job.requests.lock();
        watched.iter().for_each(|(_, it)| entries.forget(it));
    }
    if let Some(lane) = lane {
        let peer = outcome.peer.flatten().map_or(0, |peer| u64::from(peer) + 1);
        lane.end_at(end, Kind::Mpi, [peer, outcome.bytes, outcome.ranks, polls]);
    }
    result
}

#[inline]
fn begin(lane: &Lane, start: u64, caller: u64, known: &Known) {
    let callers = lane.callers(Kind::Mpi, caller);
    lane.begin_at(start, Kind::Mpi, [caller, known.name, callers]);
}

impl Polls {
    /// Counts a test. Gives the empty tests and the ticks of an event, if one is due.
    #[inline]
    fn add(&mut self, start: u64, end: u64, is_empty: bool) -> Option<(u64, u64)> {
        let microsecond = clock::ticks_per_microsecond();
        // Between tests this close together, the thread does nothing but loop.
        let is_loop = start.wrapping_sub(self.latest) < microsecond / 4;
        self.ticks += end.saturating_sub(if is_loop { self.latest } else { start });
        (self.count, self.latest) = (self.count + u64::from(is_empty), end);
        let is_due = !is_empty || self.ticks >= POLLING_MICROSECONDS * microsecond;
        is_due.then(|| {
            (
                std::mem::take(&mut self.count),
                std::mem::take(&mut self.ticks),
            )
        })
    }
}

/// Looks up the call's requests while their handles last, and asks for the statuses that we need.
///
/// # Safety
/// As [`Call::make`].
#[inline]
unsafe fn prepare(
    call: &mut Call,
    job: &Job,
    shape: Shape,
    watched: &mut Watched,
    statuses: &mut SmallVec<[StatusBuffer; 16]>,
) {
    let [first, second, ..] = call.arguments;
    let mut watch = |requests| {
        let (count, array) = match requests {
            Requests::One => (1, first),
            Requests::Array => ((first as c_int).max(0) as usize, second),
        };
        let entries = job.requests.lock();
        for index in (0..count).filter(|_| array != 0) {
            // SAFETY: the caller's contract.
            let handle = unsafe { job.library.read_handle(array, index) };
            if let Some(request) = entries.get(handle) {
                watched.push((index, request.clone()));
            }
        }
        if watched.is_empty() { 0 } else { count }
    };
    let (position, count) = match shape {
        Shape::Transfer {
            status: Some(status),
            ..
        } => (status, 1),
        Shape::Complete {
            requests,
            which,
            statuses,
        } => match which {
            Which::Any => (statuses, watch(requests).min(1)),
            _ => (statuses, watch(requests)),
        },
        Shape::Start(requests) => {
            watch(requests);
            return;
        }
        Shape::FreeRequest => {
            watch(Requests::One);
            return;
        }
        _ => return,
    };
    if count > 0 && call.arguments[position] == job.library.no_status() {
        statuses.resize(count, StatusBuffer::default());
        call.arguments[position] = out(&mut statuses[..]);
    }
}

/// What a call has done. Its unsafe methods require that it succeeded.
struct Outcome<'a> {
    call: &'a Call<'a>,
    job: &'a Job,
    lane: Option<&'a Lane>,
    is_large: bool,
    /// A message leaves when its call starts, and has come when its call ends.
    times: [u64; 2],
    /// `Some(None)` for several.
    peer: Option<Option<u32>>,
    bytes: u64,
    ranks: u64,
}

impl Outcome<'_> {
    #[inline]
    unsafe fn examine(&mut self, shape: Shape, watched: &Watched) {
        // SAFETY: the call has succeeded, and `shape` is its own.
        unsafe {
            match shape {
                Shape::Transfer {
                    sends,
                    comm,
                    status,
                } => {
                    let members = self.members(comm);
                    if sends && let Some(message) = self.outgoing(&members) {
                        self.message(Kind::MpiSend, message);
                    }
                    if let Some(status) = status {
                        self.receive(&members, status, 0);
                    }
                }
                Shape::Request(kind) => self.add_request(kind),
                Shape::Exchange { receive, comm } => self.exchange(receive, comm),
                Shape::Start(_) => {
                    for (_, request) in watched {
                        if let Purpose::PersistentSend(message) = request.purpose {
                            self.message(Kind::MpiSend, message);
                        }
                    }
                }
                Shape::FreeRequest => {
                    if let Some((_, request)) = watched.first() {
                        self.job.requests.lock().forget(request);
                    }
                }
                Shape::Complete {
                    which, statuses, ..
                } if !watched.is_empty() => self.complete(which, statuses, watched),
                Shape::Collective { comm, root, share } => self.collective(comm, root, share),
                _ => {}
            }
        }
    }

    #[inline]
    fn integer(&self, position: usize) -> c_int {
        self.call.arguments[position] as c_int
    }

    #[inline]
    fn count(&self, position: usize) -> i64 {
        match self.is_large {
            true => self.call.arguments[position] as i64,
            false => self.integer(position).into(),
        }
    }

    #[inline]
    unsafe fn members(&self, position: usize) -> Members {
        let comm = self.call.arguments[position];
        // SAFETY: MPI has accepted the communicator.
        unsafe { self.job.directory.members(&self.job.library, comm) }
    }

    #[inline]
    unsafe fn bytes_of(&self, count: i64, datatype: usize) -> u64 {
        let datatype = self.call.arguments[datatype];
        // SAFETY: MPI has accepted the type.
        unsafe { self.job.library.bytes(count, datatype) }
    }

    #[inline]
    unsafe fn outgoing(&self, members: &Members) -> Option<Message> {
        Some(Message {
            peer: members.world_rank(self.integer(3))?,
            tag: self.integer(4) as u32,
            // SAFETY: every send has its count and type here.
            bytes: unsafe { self.bytes_of(self.count(1), 2) },
        })
    }

    #[inline]
    fn message(&mut self, kind: Kind, message: Message) {
        let is_only_peer = self.peer.is_none_or(|peer| peer == Some(message.peer));
        self.peer = Some(is_only_peer.then_some(message.peer));
        self.bytes = self.bytes.saturating_add(message.bytes);
        if let Some(lane) = self.lane {
            let ticks = self.times[usize::from(kind == Kind::MpiReceive)];
            let fields = [message.peer.into(), message.tag.into(), message.bytes];
            lane.instant_at(ticks, kind, fields);
        }
    }

    #[inline]
    unsafe fn receive(&mut self, members: &Members, statuses: usize, index: usize) {
        let array = self.call.arguments[statuses];
        // SAFETY: `prepare` has made sure that there are statuses, and MPI has filled this one.
        let status = unsafe { self.job.library.read_status(array, index) };
        if let Some(peer) = members.world_rank(status.source) {
            let (tag, bytes) = (status.tag as u32, status.bytes);
            self.message(Kind::MpiReceive, Message { peer, tag, bytes });
        }
    }

    #[inline]
    unsafe fn add_request(&mut self, kind: RequestKind) {
        let library = &self.job.library;
        // Such requests may all have one handle.
        if self.integer(3) == library.proc_null() {
            return;
        }
        // SAFETY: these are the positions in `MPI_Irecv`.
        let (members, handle) = unsafe {
            (
                self.members(5),
                library.read_handle(self.call.arguments[6], 0),
            )
        };
        self.peer = Some(members.world_rank(self.integer(3)));
        let purpose = match kind {
            RequestKind::Receive => Some(Purpose::Receive(members)),
            RequestKind::PersistentReceive => Some(Purpose::PersistentReceive(members)),
            // SAFETY: the call is a send.
            _ => unsafe { self.outgoing(&members) }.map(Purpose::PersistentSend),
        };
        if let Some(purpose) = purpose {
            self.job.requests.lock().add(handle, purpose);
        }
    }

    unsafe fn exchange(&mut self, [count, datatype, source, tag]: [usize; 4], comm: usize) {
        // SAFETY: the positions are the call's own, and its request follows the communicator.
        unsafe {
            let members = self.members(comm);
            if let Some(message) = self.outgoing(&members) {
                self.message(Kind::MpiSend, message);
            }
            let tag = u32::try_from(self.integer(tag)).ok();
            if let Some((peer, tag)) = members.world_rank(self.integer(source)).zip(tag) {
                let bytes = self.bytes_of(self.count(count), datatype);
                let purpose = Purpose::KnownReceive(Message { peer, tag, bytes });
                let handle = (self.job.library).read_handle(self.call.arguments[comm + 1], 0);
                self.job.requests.lock().add(handle, purpose);
            }
        }
    }

    #[inline]
    unsafe fn complete(&mut self, which: Which, statuses: usize, watched: &Watched) {
        let [_, _, third, fourth, ..] = self.call.arguments;
        let mut entries = self.job.requests.lock();
        let mut finish = |request: &Request, status: usize| {
            if let Purpose::Receive(_) | Purpose::KnownReceive(_) = request.purpose {
                entries.forget(request);
            }
            match &request.purpose {
                // SAFETY: each request that is complete has a status.
                Purpose::Receive(members) | Purpose::PersistentReceive(members) => unsafe {
                    self.receive(members, statuses, status)
                },
                Purpose::KnownReceive(message) => self.message(Kind::MpiReceive, *message),
                Purpose::PersistentSend(_) => {}
            }
        };
        let (count, indices): (c_int, Word) = match which {
            Which::All => return watched.iter().for_each(|(index, it)| finish(it, *index)),
            Which::Any => (1, third),
            // SAFETY: MPI has set the count.
            Which::Some => (unsafe { read(third, 0) }, fourth),
        };
        for status in 0..count.max(0) as usize {
            // SAFETY: MPI has set that many indices. A negative one matches no request.
            let index = unsafe { read::<c_int>(indices, status) } as usize;
            if let Ok(at) = watched.binary_search_by_key(&index, |(index, _)| *index) {
                finish(&watched[at].1, status);
            }
        }
    }

    unsafe fn collective(&mut self, comm: usize, root: Option<usize>, share: Share) {
        // SAFETY: the position is that of the communicator.
        let members = unsafe { self.members(comm) };
        self.ranks = members.count() as u64;
        self.peer = root.map(|root| members.world_rank(self.integer(root)));
        let arguments = &self.call.arguments;
        let (count, datatype) = match share {
            // Which arguments count on an intercommunicator depends on the side.
            _ if members.are_remote() => return,
            Share::Nothing => return,
            Share::UnlessInPlace(at, _) if arguments[at - 1] == self.job.library.in_place() => {
                return;
            }
            Share::Items(at, datatype) | Share::UnlessInPlace(at, datatype) => {
                (self.count(at), datatype)
            }
            Share::PerRank(at, datatype) => {
                (self.count(at).saturating_mul(self.ranks as i64), datatype)
            }
            Share::Summed(at, datatype) => {
                // SAFETY: the array has a count for each member.
                let count_of = |rank| unsafe {
                    match self.is_large {
                        true => read::<i64>(arguments[at], rank),
                        false => read::<c_int>(arguments[at], rank).into(),
                    }
                };
                ((0..members.count()).map(count_of).sum(), datatype)
            }
        };
        // SAFETY: the type is significant on this rank.
        self.bytes = unsafe { self.bytes_of(count, datatype) };
    }
}
