//! What each MPI call does, and which of its arguments say so. Numbers are positions, from 0.

#[derive(Clone, Copy)]
pub enum Shape {
    Init,
    Finalize,
    Abort,
    /// Sends a message, receives one, or both. A send's count, type, rank and tag are 1 to 4.
    Transfer {
        sends: bool,
        comm: usize,
        status: Option<usize>,
    },
    /// Makes a request, with the arguments of `MPI_Irecv`.
    Request(RequestKind),
    /// Sends a message, and makes a request for one. `receive` has its count, type, rank and tag.
    Exchange {
        receive: [usize; 4],
        comm: usize,
    },
    Start(Requests),
    FreeRequest,
    Complete {
        requests: Requests,
        which: Which,
        statuses: usize,
    },
    Collective {
        comm: usize,
        root: Option<usize>,
        share: Share,
    },
    /// Only its time is recorded.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestKind {
    Receive,
    PersistentReceive,
    PersistentSend,
}

#[derive(Clone, Copy)]
pub enum Requests {
    /// The first argument points to it.
    One,
    /// The first two arguments are a count and an array.
    Array,
}

/// The requests that a call has completed.
#[derive(Clone, Copy)]
pub enum Which {
    All,
    /// The one whose index is at argument 2.
    Any,
    /// Those whose count and indices are at arguments 2 and 3.
    Some,
}

/// A rank's bytes in a collective, from the position of a count and of its type.
#[derive(Clone, Copy)]
pub enum Share {
    Nothing,
    Items(usize, usize),
    /// The buffer comes just before the count, and may be `MPI_IN_PLACE`.
    UnlessInPlace(usize, usize),
    PerRank(usize, usize),
    /// An array holds a count for each rank.
    Summed(usize, usize),
}

pub struct Description {
    pub shape: Shape,
    /// For a call that does not wait: it has found nothing if this argument points to 0.
    pub found: Option<usize>,
    /// Its counts have 64 bits.
    pub is_large: bool,
}

pub fn describe(name: &str) -> Description {
    let name = name.trim_start_matches("MPI_");
    let (name, is_large) = name
        .strip_suffix("_c")
        .map_or((name, false), |it| (it, true));
    let found = match name {
        "Test" => Some(1),
        "Testall" | "Testsome" => Some(2),
        "Testany" | "Iprobe" | "Improbe" => Some(3),
        _ => None,
    };
    let shape = point_to_point(name).or_else(|| collective(name));
    let shape = shape.unwrap_or(match name {
        "Init" | "Init_thread" => Shape::Init,
        "Finalize" => Shape::Finalize,
        "Abort" => Shape::Abort,
        _ => Shape::Other,
    });
    Description {
        shape,
        found,
        is_large,
    }
}

fn point_to_point(name: &str) -> Option<Shape> {
    let transfer = |sends, comm, status| Shape::Transfer {
        sends,
        comm,
        status,
    };
    let complete = |requests, which, statuses| Shape::Complete {
        requests,
        which,
        statuses,
    };
    Some(match name {
        "Send" | "Bsend" | "Ssend" | "Rsend" => transfer(true, 5, None),
        "Isend" | "Ibsend" | "Issend" | "Irsend" => transfer(true, 5, None),
        "Recv" => transfer(false, 5, Some(6)),
        "Sendrecv" => transfer(true, 10, Some(11)),
        "Sendrecv_replace" => transfer(true, 7, Some(8)),
        "Isendrecv" => Shape::Exchange {
            receive: [6, 7, 8, 9],
            comm: 10,
        },
        "Isendrecv_replace" => Shape::Exchange {
            receive: [1, 2, 5, 6],
            comm: 7,
        },
        // A matched probe takes the message, and `MPI_Mrecv` names no communicator.
        "Mprobe" => transfer(false, 2, Some(4)),
        "Improbe" => transfer(false, 2, Some(5)),
        "Irecv" => Shape::Request(RequestKind::Receive),
        "Recv_init" => Shape::Request(RequestKind::PersistentReceive),
        "Send_init" | "Bsend_init" | "Ssend_init" | "Rsend_init" => {
            Shape::Request(RequestKind::PersistentSend)
        }
        "Start" => Shape::Start(Requests::One),
        "Startall" => Shape::Start(Requests::Array),
        "Request_free" => Shape::FreeRequest,
        "Wait" => complete(Requests::One, Which::All, 1),
        "Test" => complete(Requests::One, Which::All, 2),
        "Waitall" => complete(Requests::Array, Which::All, 2),
        "Testall" => complete(Requests::Array, Which::All, 3),
        "Waitany" => complete(Requests::Array, Which::Any, 3),
        "Testany" => complete(Requests::Array, Which::Any, 4),
        "Waitsome" | "Testsome" => complete(Requests::Array, Which::Some, 4),
        _ => return None,
    })
}

fn collective(name: &str) -> Option<Shape> {
    let blocking_name = name.strip_prefix('I').unwrap_or(name).to_lowercase();
    let (comm, root, share) = match blocking_name.as_str() {
        "barrier" => (0, None, Share::Nothing),
        "bcast" => (4, Some(3), Share::Items(1, 2)),
        "reduce" => (6, Some(5), Share::Items(2, 3)),
        "allreduce" | "scan" | "exscan" => (5, None, Share::Items(2, 3)),
        "reduce_scatter_block" => (5, None, Share::PerRank(2, 3)),
        "reduce_scatter" => (5, None, Share::Summed(2, 3)),
        "gather" => (7, Some(6), Share::UnlessInPlace(1, 2)),
        "gatherv" => (8, Some(7), Share::UnlessInPlace(1, 2)),
        "scatter" => (7, Some(6), Share::UnlessInPlace(4, 5)),
        "scatterv" => (8, Some(7), Share::UnlessInPlace(5, 6)),
        "allgather" | "alltoall" => (6, None, Share::PerRank(4, 5)),
        "allgatherv" => (7, None, Share::Summed(4, 6)),
        "alltoallv" => (8, None, Share::Summed(5, 7)),
        "alltoallw" => (8, None, Share::Nothing),
        _ => return None,
    };
    Some(Shape::Collective { comm, root, share })
}
