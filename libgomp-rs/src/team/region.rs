//! A parallel region, as the thread that opens it sees it.

use super::implicit;
use super::primary::Primary;
use super::worker::recruit;
use crate::settings::affinity::{self, Facts};
use crate::settings::{self, Placement, ProcBind};
use crate::state::crew::{Crew, Parting};
use crate::state::float_mode::{Inheritance, Join};
use crate::state::lineage::MAX_TEAM_SIZE;
use crate::state::plan::{Plan, Sharing};
use crate::state::reduction::Descriptor;
use crate::state::task::Body;
use crate::state::team::{Assignment, Setup, Team};
use crate::thread::Thread;
use crate::trace::Tracer;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A `parallel` construct and its clauses.
#[derive(Clone, Copy)]
pub struct Launch {
    pub body: Body,
    pub data: *mut c_void,
    /// 0 without the clause.
    pub num_threads: u32,
    pub proc_bind: Option<ProcBind>,
    pub first_loop: Option<Plan>,
    pub reductions: Option<Descriptor>,
}

/// A region whose other threads have started. The thread that opened it has yet to call the body.
#[derive(Clone, Copy)]
pub struct OpenRegion(NonNull<Primary<Region>>);

impl OpenRegion {
    /// # Safety
    /// Each thread may call the body with the data.
    #[inline(never)]
    pub unsafe fn begin(launch: &Launch) -> Self {
        let thread = Thread::current();
        thread.refresh_recording();
        thread.take_place();
        let (wanted, reserved) = choose_size(thread, launch);
        let (team, mut crew) = gather(thread, wanted);
        let is_nested = thread.context().active_level > 0;
        let float_mode = (crew.as_ref()).map(|crew| Inheritance::new(crew.last_join, is_nested));
        let setup = make_setup(thread, launch, team.size(), float_mode);
        (launch.reductions).inspect(|reductions| reductions.allocate_copies(team.size()));
        if let Some(crew) = &mut crew {
            if settings::get().display_affinity {
                display_affinity(thread, crew, team.size(), &setup);
            }
            // SAFETY: every worker read the setup before it arrived at the last region's join.
            team.setup.with_mut(|shared| unsafe {
                if (*shared).as_ref() != Some(&setup) {
                    *shared = Some(setup);
                }
            });
        }
        let begin =
            |tracer: &Tracer| tracer.begin_parallel(launch.body as usize, team.size(), setup.level);
        let assignment = Assignment {
            team: Arc::as_ptr(&team),
            thread_num: 0,
            body: launch.body,
            data: launch.data,
            trace: thread.tracer().map_or([0; 2], begin),
        };
        implicit::start_followers(&team, &assignment);
        let region = Region {
            team,
            crew,
            reserved,
        };
        // SAFETY: the region keeps the team alive until `end`.
        Self(unsafe {
            Primary::begin(thread, region, &*assignment.team, &setup, Some(&assignment))
        })
    }

    /// # Safety
    /// The calling thread's innermost construct is a region that it has opened.
    pub unsafe fn innermost() -> Self {
        // SAFETY: the caller's contract.
        Self(unsafe { Primary::innermost(Thread::current()) })
    }

    /// Calls the body, and ends the region. A recursion pays for this frame at each level.
    ///
    /// # Safety
    /// As for [`OpenRegion::end`]. The body and the data are the launch's.
    #[inline(never)]
    pub unsafe fn run(self, body: Body, data: *mut c_void) -> u32 {
        // SAFETY: the caller's contract.
        unsafe {
            body(data);
            self.end()
        }
    }

    /// Returns the size of the team.
    ///
    /// # Safety
    /// The calling thread has opened the region, and has not ended it.
    #[inline(never)]
    pub unsafe fn end(self) -> u32 {
        let thread = Thread::current();
        // SAFETY: the caller's contract.
        unsafe { Primary::end(self.0, thread, implicit::leave) }.finish(thread)
    }
}

/// Ends the calling thread's workers. Returns false inside a region, where it cannot.
pub fn pause(thread: &Thread) -> bool {
    let is_outside = !thread.context().is_in_region();
    if is_outside && thread.is_at_top_level() {
        thread.dismiss_workers(Parting::Join);
    }
    is_outside
}

struct Region {
    team: Arc<Team>,
    /// `None` for a team of one.
    crew: Option<Crew>,
    /// The workers that count against a thread limit.
    reserved: u32,
}

impl Region {
    /// Puts the team and its workers to rest after the join. Returns the team's size.
    #[inline]
    fn finish(self, thread: &Thread) -> u32 {
        let Self { team, crew, .. } = self;
        let size = team.size();
        if self.reserved != 0 {
            (thread.context().busy_workers()).fetch_sub(self.reserved, Relaxed);
        }
        if team.is_abandoned.load(Relaxed) {
            std::mem::forget((team, crew));
            return size;
        }
        // SAFETY: every thread has arrived at the join.
        unsafe { team.workshares.clear(&thread.blocks) };
        team.forget_detached_tasks();
        match crew {
            Some(crew) if !keeps_crew(thread, size, self.reserved) => {
                thread.pool.borrow().absorb(crew)
            }
            Some(mut crew) => {
                crew.last_join = Some(Join::now(size));
                crew.keep(team);
                thread.crews.borrow_mut().push(crew);
            }
            None => thread.keep_solo_team(team),
        }
        size
    }
}

/// Shows every thread of the team, in order, unless the crew's last team would have shown the same.
#[cold]
fn display_affinity(thread: &Thread, crew: &mut Crew, team_size: u32, setup: &Setup) {
    let facts = |thread_num| Facts {
        team_num: setup.league.team_num,
        num_teams: setup.league.num_teams,
        level: setup.level,
        thread_num,
        team_size,
        ancestor_thread_num: thread.context().thread_num as i32,
        place: (setup.placement)
            .map(|leader| Placement::of_member(leader, setup.bind, team_size, thread_num).place),
    };
    let facts: Vec<_> = (0..team_size).map(facts).collect();
    if crew.displayed_affinity != facts {
        let workers = crew.workers.iter().map(|worker| worker.handle);
        affinity::display_team(&facts, workers);
        crew.displayed_affinity = facts;
    }
}

/// Crews at rest would pile up under deep nesting, past a thread limit, and where the threads of a
/// large team take turns to open another.
#[inline]
fn keeps_crew(thread: &Thread, size: u32, reserved: u32) -> bool {
    const THREADS_KEPT_PER_CPU: u32 = 4;
    let context = thread.context();
    let most = || THREADS_KEPT_PER_CPU * settings::get().usable_cpus;
    match context.active_level {
        0 => true,
        1 => reserved == 0 && context.threads_in_nest.saturating_mul(size) <= most(),
        _ => false,
    }
}

/// The size that the region should have, and the workers reserved for it under a thread limit.
#[inline]
fn choose_size(thread: &Thread, launch: &Launch) -> (u32, u32) {
    let (context, controls) = (thread.context(), thread.controls());
    if context.active_level >= controls.max_active_levels.into() {
        return (1, 0);
    }
    let mut size = match launch.num_threads {
        0 => controls.num_threads,
        clause => clause,
    };
    if controls.dynamic {
        size = settings::dynamic_max_threads(size);
        if let Some(plan) = launch
            .first_loop
            .filter(|plan| plan.sharing == Sharing::Sections)
        {
            size = plan.iterations.count.min(size.into()) as u32;
        }
    }
    size = size.clamp(1, MAX_TEAM_SIZE);
    if controls.thread_limit == u32::MAX || size == 1 {
        return (size, 0);
    }
    let granted = |busy: u32| (size - 1).min(controls.thread_limit.saturating_sub(busy + 1));
    let busy = (context.busy_workers()).update(Relaxed, Relaxed, |busy| busy + granted(busy));
    (granted(busy) + 1, granted(busy))
}

/// A team of `size` threads, or of as many as can be had.
#[inline]
fn gather(thread: &Thread, size: u32) -> (Arc<Team>, Option<Crew>) {
    if size > 1 {
        let mut crew = thread.crews.borrow_mut().pop().unwrap_or_default();
        let workers = size as usize - 1;
        if crew.workers.len() < workers {
            recruit(thread, &mut crew, workers);
        }
        if !crew.workers.is_empty() {
            let size = crew.workers.len().min(workers) as u32 + 1;
            return (crew.team(thread.parker, size), Some(crew));
        }
    }
    (thread.solo_team(), None)
}

#[inline]
fn make_setup(
    thread: &Thread,
    launch: &Launch,
    size: u32,
    float_mode: Option<Inheritance>,
) -> Setup {
    let (context, mut controls) = (thread.context(), thread.controls());
    // The clause cannot turn on binding that the environment has turned off. As under libgomp,
    // nested regions inherit it unless `OMP_PROC_BIND` has a policy for their level.
    if let Some(clause) = launch.proc_bind
        && controls.proc_bind != ProcBind::False
    {
        controls.proc_bind = clause;
    }
    Setup {
        controls: controls.for_level(context.level + 1),
        level: context.level + 1,
        active_level: context.active_level + u32::from(size > 1),
        threads_in_nest: context.threads_in_nest.saturating_mul(size),
        parent: context.as_parent(),
        placement: context.placement,
        bind: controls.proc_bind,
        league: context.league.get(),
        busy_workers: context.busy_workers(),
        float_mode,
        is_recorded: thread.tracer().is_some(),
        reductions: launch.reductions,
        first_loop: launch.first_loop,
    }
}
