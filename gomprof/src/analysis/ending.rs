//! Where each thread was when the trace ended, and who waited for whom.

use crate::events::EventKind;
use crate::input::Input;
use crate::report::{Unfinished, seconds};
use instr::event::{Awaited, Kind, LockKind};
use instr::{Origin, Record};
use rustc_hash::FxHashMap;

/// Of the threads that one waits for, this many are listed.
const MOST_AWAITED: usize = 1024;

/// What a lane had left open.
#[derive(Default)]
struct Stack {
    /// Outermost first.
    events: Vec<(Record, Origin)>,
}

impl Stack {
    fn new(records: Vec<Record>) -> Self {
        let mut origin = Origin::OUTSIDE;
        let events = records.into_iter().map(|record| {
            origin = origin.within(record.kind, &record.fields);
            (record, origin)
        });
        Self {
            events: events.collect(),
        }
    }

    fn of_kind(&self, kinds: &[Kind]) -> impl DoubleEndedIterator<Item = &(Record, Origin)> {
        self.events.iter().filter(|it| kinds.contains(&it.0.kind))
    }

    /// The barrier, taskwait or lock wait in which the thread is doing nothing else.
    fn wait(&self) -> Option<&Record> {
        use Kind::*;
        let mut records = self.events.iter().rev().map(|(record, _)| record);
        let wait = records.find(|it| !matches!(it.kind, BarrierIdle | TaskwaitPending))?;
        matches!(wait.kind, Barrier | Taskwait | LockWait).then_some(wait)
    }

    fn implicit_task(&self) -> Option<&Record> {
        Some(&self.of_kind(&[Kind::ImplicitTask]).next_back()?.0)
    }

    fn region(&self) -> Option<u64> {
        Some(self.implicit_task()?.fields[3])
    }

    fn task(&self) -> Option<&(Record, Origin)> {
        self.of_kind(&TASKS).next_back()
    }
}

const TASKS: [Kind; 4] = [
    Kind::ImplicitTask,
    Kind::TaskExecution,
    Kind::TaskImmediate,
    Kind::TaskInTaskwait,
];

/// The lanes by what others may wait for them to finish.
#[derive(Default)]
struct Owners {
    /// Those that have not arrived at their team's barrier, by region.
    latecomers: FxHashMap<u64, Vec<usize>>,
    /// Those that run a child, by its parent.
    children: FxHashMap<u64, Vec<usize>>,
    /// With the caller that took it. A lock that was released by another thread has stale entries.
    holders: FxHashMap<u64, Vec<(usize, u64)>>,
}

impl Owners {
    fn new(stacks: &[Stack], input: &Input) -> Self {
        let mut owners = Self::default();
        for (lane, stack) in stacks.iter().enumerate() {
            let at_barrier = stack.wait().is_some_and(|it| it.kind == Kind::Barrier);
            let arrived_in = stack.region().filter(|_| at_barrier);
            for (task, _) in stack.of_kind(&TASKS) {
                let [_, _, parent, region, ..] = task.fields;
                match task.kind {
                    Kind::ImplicitTask if arrived_in == Some(region) => continue,
                    Kind::ImplicitTask => owners.latecomers.entry(region),
                    _ => owners.children.entry(parent),
                }
                .or_default()
                .push(lane);
            }
        }
        for hold in input.trace.holds() {
            let holders = owners.holders.entry(hold.lock).or_default();
            holders.push((hold.lane, hold.caller));
        }
        owners
    }

    fn holder(&self, lane: usize, wait: &Record) -> Option<(usize, u64)> {
        let holders = self.holders.get(&wait.fields[1]);
        let holders = holders.filter(|_| wait.kind == Kind::LockWait)?;
        holders.iter().copied().min_by_key(|it| it.0 == lane)
    }

    /// The lanes that must go on before this one can.
    fn awaited(&self, lane: usize, stack: &Stack) -> Option<Vec<usize>> {
        let wait = stack.wait()?;
        let lanes = match (wait.kind, Awaited::from_code(wait.fields[1])) {
            (Kind::Barrier, _) => self.latecomers.get(&stack.region()?)?,
            (Kind::Taskwait, Some(Awaited::Children | Awaited::Taskgroup)) => {
                self.children.get(&stack.task()?.0.fields[1])?
            }
            _ => return Some(vec![self.holder(lane, wait)?.0]),
        };
        let mut lanes: Vec<_> = lanes.iter().copied().take(MOST_AWAITED).collect();
        lanes.dedup();
        Some(lanes)
    }
}

pub fn unfinished(input: &mut Input, until_seconds: f64) -> Vec<Unfinished> {
    let stacks: Vec<_> = input
        .trace
        .open_events()
        .into_iter()
        .map(Stack::new)
        .collect();
    // A worker may be slow to leave a region that has ended.
    let opened = stacks.iter().flat_map(|it| it.of_kind(&[Kind::Parallel]));
    let running: rustc_hash::FxHashSet<_> = opened.map(|it| it.0.fields[1]).collect();
    let owners = Owners::new(&stacks, input);
    let sites = &mut input.sites;
    let describe = |(lane, stack): (usize, &Stack)| {
        let is_over = stack.region().is_some_and(|it| !running.contains(&it));
        let (record, origin) = stack.events.last().filter(|_| !is_over)?;
        let holder = stack.wait().and_then(|wait| owners.holder(lane, wait));
        Some(Unfinished {
            lane,
            thread_num: stack.implicit_task().map(|task| task.fields[4]),
            event: EventKind::of(record.kind).map(EventKind::name)?,
            site: sites.of(*origin),
            since_seconds: seconds(record.nanoseconds),
            until_seconds,
            task_site: stack.task().map(|task| sites.of(task.1)),
            awaits: stack.wait().and_then(what_is_awaited),
            awaited_lanes: owners.awaited(lane, stack).unwrap_or_default(),
            holder_lane: holder.map(|(lane, _)| lane),
            holder_site: holder.map(|(lane, caller)| {
                let around = stacks[lane].task().map_or(Origin::OUTSIDE, |task| task.1);
                sites.of(around.within(Kind::LockAcquired, &[caller, 0, 0, 0, 0, 0, 0, 0]))
            }),
        })
    };
    stacks.iter().enumerate().filter_map(describe).collect()
}

fn what_is_awaited(wait: &Record) -> Option<&'static str> {
    Some(match wait.kind {
        Kind::Barrier => "barrier",
        Kind::LockWait => super::locks::kind_name(LockKind::from_code(wait.fields[2])?),
        _ => match Awaited::from_code(wait.fields[1])? {
            Awaited::Children => "children",
            Awaited::Taskgroup => "taskgroup",
            Awaited::Dependences => "dependences",
            Awaited::Event => "event",
            Awaited::Yield | Awaited::Throttle => return None,
        },
    })
}

/// Lanes of which each has long waited for the next, and the last for the first.
pub fn deadlock(unfinished: &[Unfinished]) -> Vec<usize> {
    let settled = unfinished.iter().filter(|it| it.has_settled());
    let mut unvisited: FxHashMap<_, _> = settled
        .map(|it| (it.lane, it.awaited_lanes.iter()))
        .collect();
    let mut places = FxHashMap::default();
    for first in unfinished {
        // Depth first, with each lane's remaining edges on the path.
        let mut path: Vec<_> = unvisited.remove_entry(&first.lane).into_iter().collect();
        places.extend(path.first().map(|(lane, _)| (*lane, 0)));
        while let Some((lane, edges)) = path.last_mut() {
            let Some(next) = edges.next() else {
                places.remove(lane);
                path.pop();
                continue;
            };
            if let Some(&place) = places.get(next) {
                return path[place..].iter().map(|(lane, _)| *lane).collect();
            }
            if let Some(step) = unvisited.remove_entry(next) {
                places.insert(step.0, path.len());
                path.push(step);
            }
        }
    }
    Vec::new()
}
