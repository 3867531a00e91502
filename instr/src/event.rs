//! The vocabulary of a trace: what a record can say.
//!
//! A record has a time, a [`Kind`], a [`Phase`] and up to [`MAX_FIELDS`] numbers. Intervals on one
//! lane nest. A field that a record lacks reads as 0, so a kind can gain fields.
//!
//! Fields that many kinds share:
//! - `site`: the address of a task's or region's outlined function.
//! - `caller`: the return address of the call into the runtime. After a tail call it lies in the
//!   caller's caller, which may be the runtime; the enclosing event's site is then the best name.
//! - `callers`: the id of the stack that the call came through, among the trace's
//!   [`Stacks`](crate::stacks::Stacks), or 0.
//! - `task`, `parent`, `region`: ids, unique in the process and never 0. A `parent` of 0 means that
//!   the parent was folded or the task's start was, so the task counts as a plain call.
//! - `depth`: the explicit tasks between a task and its implicit task. Its children have 0.

/// The most fields that one record holds.
pub const MAX_FIELDS: usize = 8;

/// Declares an enum whose numbers are part of the trace format.
macro_rules! coded {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum $name { $($(#[$doc])* $variant = $code,)* }

        impl $name {
            /// Returns `None` for a number that only a later version knows.
            #[inline]
            pub fn from_code(code: u64) -> Option<Self> {
                match code { $($code => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
pub(crate) use coded;

coded! {
    /// Whether a record opens an interval, closes the lane's innermost one, or stands alone.
    Phase { Begin = 0, End = 1, Instant = 2, }
}

coded! {
    /// What a thread is doing. Each kind lists the fields of its first record, then of its end.
    /// A code must be below 64, since it shares a byte with the phase.
    Kind {
        /// A parallel region, on the thread that opens it, from before the fork to after the join.
        /// `[site, region, parent, threads, level, callers, requested, is_measured]`. Under
        /// `OMP_DYNAMIC`, the last two are the threads asked for, and whether timings set `threads`.
        Parallel = 1,
        /// One thread's share of a region, its closing barrier included. A worker's may end a
        /// little after the region does.
        /// `[site, task, parent, region, thread_num, threads, callers]` with the region's `callers`,
        /// end `[folded, folded_site]`
        ImplicitTask = 2,
        /// Creating a task that is deferred. Its creator is the lane's innermost task, which
        /// differs from `parent` only for the pieces of a taskloop. With a `parent` of 0 the
        /// creation was folded, and this only counts the task, just before it starts.
        /// `[site, task, parent, depth]`
        TaskEnqueue = 3,
        /// Running a queued task at a barrier, a taskyield or a throttle. `folded` tasks ran within
        /// its exclusive time, the last of them from `folded_site`.
        /// `[site, task, parent, depth]`, end `[folded, folded_site]`
        TaskExecution = 4,
        /// Running a task in place. `[site, task, parent, depth, why]` with an [`InPlace`] reason,
        /// end `[folded, folded_site]`
        TaskImmediate = 5,
        /// Running a queued task inside any other [`Kind::Taskwait`], which may have been folded.
        /// As [`Kind::TaskExecution`].
        TaskInTaskwait = 6,
        /// Getting at the global queue or at another thread's deque. No fields.
        QueueAccess = 7,
        /// Inside a barrier. Its exclusive time is the runtime's. Every thread of a team passes the
        /// same barriers, unless the region is cancelled. `kind` is a [`BarrierKind`], or 0. Where the
        /// compiler has shown that a static loop with no record leads up to it, `static_loop` is 1,
        /// plus its iterations if they are known. `[caller, closes_region, kind, static_loop]`
        Barrier = 8,
        /// Idle, directly inside a [`Kind::Barrier`]. No fields.
        BarrierIdle = 9,
        /// Inside a wait for tasks; an instant if there was nothing to wait for. Its exclusive time
        /// is the runtime's. `[caller, awaited, id]` with an [`Awaited`]; `id` is the `task` of the
        /// [`Kind::Dependence`] records that it waits on.
        Taskwait = 10,
        /// Idle, directly inside a [`Kind::Taskwait`]. No fields.
        TaskwaitPending = 11,
        /// Instant: the innermost task opens a taskgroup, which its next unmatched
        /// [`Awaited::Taskgroup`] closes. No fields.
        TaskgroupStart = 12,
        /// Instant: one `depend` item of `task`, just before the task's first record.
        /// `[task, address, kind]` with a [`DependenceKind`]
        Dependence = 13,
        /// Instant: `count` tasks have run with no record of their own since the last such
        /// record. Recorded tasks of the same site are the sample of their times.
        /// `[site, depth, why, count]` with an [`InPlace`] reason or [`FOLDED_DEFERRED`]
        FoldedTasks = 14,
        /// Waiting for a lock that was taken, or for a turn. `[caller, lock, kind, callers]` with
        /// a [`LockKind`]
        LockWait = 15,
        /// Instant: `[caller, lock, kind, callers]`. Holds need not nest, so they are no intervals.
        LockAcquired = 16,
        /// Instant, after each [`Kind::LockAcquired`]: `[lock]`
        LockReleased = 17,
        /// Instant: `count` acquisitions had no wait and no record. `callers` are those of the
        /// last one before them that had a record. `[caller, kind, count, callers]`
        FoldedLocks = 18,
        /// One thread's share of a loop, or of sections, that the runtime hands out; it ends before
        /// the barrier. `[caller, schedule, iterations, chunk_size]` with a [`LoopSchedule`] and the
        /// whole loop's iterations, end `[chunks]` with this thread's exact count
        Loop = 19,
        /// One chunk, directly inside a [`Kind::Loop`]. Chunks past the budget are folded into the
        /// loop. `[first, iterations]`
        LoopChunk = 20,
        /// Instant: the program brackets its serial or parallel version. `[mark]` with a [`Mark`]
        Mark = 21,
        /// Instant: a region of the program's own begins. These need not nest, so they are no
        /// intervals. `[name, task, parent, caller]`
        UserBegin = 22,
        /// Instant: the lane's latest open region of that name ends. `[name]`
        UserEnd = 23,
        /// Instant: the thread's running totals, and the CPU that it is on. What cannot be read
        /// is 0. A *runnable* thread waits for a CPU. `[cpu_nanoseconds, cpu, cycles, instructions,
        /// cache_misses, kernel_microseconds, page_faults, runnable_microseconds]`
        Usage = 24,
        /// The thread empties its ring, or waits for the trace to be written. No fields.
        RingFull = 25,
        /// Instant: the program turns recording on or off. `[on]`
        Recording = 26,
        /// Instant: names the task that the lane is in outside any region. `[task]`
        InitialTask = 27,
        /// Instant: the thread is at the instruction `address`, called through the stack `node`.
        /// This stands for its CPU time since its last sample. `[node, address, nanoseconds]`
        Sample = 28,
        /// The thread waits for a construct or routine on a device; an instant if it only hands
        /// it over. The device's records for it have the same `operation`, an id. A region's `site`
        /// is its host version, and anything else's its `caller`.
        /// `[site, operation, device, construct]` with a [`TargetConstruct`]
        Target = 32,
        /// Instant, the first of a lane that is a device's queue and no thread. The kinds from here
        /// to [`Kind::Kernel`] occur only on such lanes. `[device, name]`
        DeviceQueue = 33,
        /// Finding device memory. `[site, operation, bytes]`
        DeviceAllocate = 34,
        /// `host_address` is 0 for the runtime's own bytes. `fingerprint` hashes a sample of the
        /// bytes. `[site, operation, bytes, host_address, fingerprint]`
        CopyToDevice = 35,
        /// As [`Kind::CopyToDevice`].
        CopyFromDevice = 36,
        /// A copy or a fill within the device. `[site, operation, bytes]`
        CopyOnDevice = 37,
        /// From asking for a kernel until it starts. `[site, operation]`
        Launch = 38,
        /// A kernel runs, for as long as the device's own clock says. `[site, operation]`
        Kernel = 39,
        /// Instant: a region that hybrid scheduling placed has ended. `nanoseconds` is what it cost
        /// there, copies included. `[site, on_device, nanoseconds, bytes]`
        HybridRegion = 40,
        /// Instant: what `gomprof calibrate` found for the queue's device. A region that takes less on the
        /// device than one of the last two is faster on one core, or on all. Those are 0 where the
        /// device never won. `[launch_nanoseconds, bytes_per_second_to, bytes_per_second_from,
        /// one_core_nanoseconds, all_cores_nanoseconds]`
        Calibration = 41,
        /// Inside the MPI call `name`. `peer` is 1 more than the rank in `MPI_COMM_WORLD` of the
        /// other end or the root, if there is one. `ranks` take part in a collective. `polls` tests
        /// that found nothing are folded into it, with their time.
        /// `[caller, name, callers]`, end `[peer, bytes, ranks, polls]`
        Mpi = 48,
        /// Instant, directly inside a [`Kind::Mpi`]: a message to rank `to` starts.
        /// `[to, tag, bytes]`
        MpiSend = 49,
        /// Instant, directly inside a [`Kind::Mpi`]: a message has come. `[from, tag, bytes]`
        MpiReceive = 50,
        /// Instant: `MPI_Init` returns. All ranks have the same `job`, an id that is 0 if they
        /// were told not to synchronize. `[job, rank, ranks]`
        MpiStart = 51,
        /// Instant: rank 0's monotonic clock now reads `nanoseconds`, give or take `error`.
        /// `[nanoseconds, error]`
        MpiClock = 52,
        /// Instant: the program calls `MPI_Finalize` or `MPI_Abort`. `[aborts]`
        MpiStop = 53,
    }
}

impl Kind {
    /// Whether it is the execution of an explicit task.
    #[inline(always)]
    pub fn runs_task(self) -> bool {
        use Kind::*;
        matches!(self, TaskExecution | TaskImmediate | TaskInTaskwait)
    }
}

coded! {
    /// Why a task ran in place. Only [`InPlace::CutOff`] is the runtime's choice.
    InPlace { CutOff = 0, IfClause = 1, Final = 2, NoTeam = 3, }
}

/// In place of an [`InPlace`]: the tasks were deferred, and their parents' waits ran them.
pub const FOLDED_DEFERRED: u8 = 4;

coded! {
    /// What the compiler says of a barrier.
    BarrierKind {
        Explicit = 1,
        /// At the end of a worksharing construct.
        Workshare = 2,
    }
}

coded! {
    /// What a [`Kind::Taskwait`] waits for.
    Awaited {
        Children = 0,
        Taskgroup = 1,
        /// `taskwait depend`, or the predecessors of a task that cannot be deferred.
        Dependences = 2,
        /// The event of a detached task that could not be deferred.
        Event = 3,
        /// Nothing: a taskyield runs a task.
        Yield = 4,
        /// Nothing: a producer that is far ahead runs some of its tasks.
        Throttle = 5,
    }
}

coded! {
    /// The kind of a `depend` item. `inout` orders tasks as `out` does, and so does GCC's `mutexinoutset`.
    DependenceKind { In = 1, Out = 2, InOutSet = 3, AllMemory = 4, MutexInOutSet = 5, }
}

coded! {
    /// What a thread waits for or holds. The last two are only ever waited for.
    LockKind { Lock = 0, NestLock = 1, Critical = 2, Atomic = 3, Ordered = 4, Doacross = 5, }
}

coded! {
    /// How a loop's chunks are handed out.
    LoopSchedule { Static = 1, Dynamic = 2, Guided = 3, Sections = 4, }
}

coded! {
    /// The brackets around the two versions of a program's work.
    Mark { SequentialStart = 0, SequentialEnd = 1, ParallelStart = 2, ParallelEnd = 3, }
}

coded! {
    /// What a [`Kind::Target`] stands for. A `target data` region has one at each end.
    TargetConstruct { Region = 0, EnterData = 1, ExitData = 2, Update = 3, Routine = 4, }
}

coded! {
    /// Whether a process is sampled, or why not.
    Sampling {
        On = 1,
        Off = 2,
        /// Its timers' signals could interrupt a system call.
        OldKernel = 3,
        /// ThreadSanitizer or MemorySanitizer, which must know of every signal handler.
        Sanitizer = 4,
        Valgrind = 5,
    }
}
