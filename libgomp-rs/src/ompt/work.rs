//! Worksharing constructs, `distribute` and `taskloop`, and the chunks that they hand out.

use super::records::Task;
use super::{BEGIN, END, Observer};
use crate::state::plan::{Plan, Sharing};
use crate::tool::Work;
use std::ops::Range;

// `ompt_work_t`
const SECTIONS: u32 = 2;
const SINGLE_EXECUTOR: u32 = 3;
const SINGLE_OTHER: u32 = 4;
const DISTRIBUTE: u32 = 6;
const TASKLOOP: u32 = 7;
const SCOPE: u32 = 8;
const LOOP_STATIC: u32 = 10;
const LOOP_DYNAMIC: u32 = 11;
const LOOP_GUIDED: u32 = 12;

// `ompt_dispatch_t`
const SECTION: u32 = 2;
const LOOP_CHUNK: u32 = 3;
const TASKLOOP_CHUNK: u32 = 4;
const DISTRIBUTE_CHUNK: u32 = 5;

/// What tells of a construct's end.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Call,
    /// The end of a loop whose chunks the program asks for.
    LastChunk,
    /// The end of a loop that the program runs by itself.
    StaticLoop,
    /// Nothing does, but it cannot hold a barrier or another worksharing construct.
    NextConstruct,
}

#[derive(Clone, Copy)]
pub struct OpenWork {
    kind: u32,
    count: u64,
    end: End,
}

impl Task {
    fn innermost_work(&self) -> Option<OpenWork> {
        self.work.borrow().last().copied()
    }

    pub(super) fn is_in_sections(&self) -> bool {
        self.innermost_work().is_some_and(|it| it.kind == SECTIONS)
    }

    fn kind_of_loop(&self, plan: &Plan) -> u32 {
        match plan.sharing {
            Sharing::Sections => SECTIONS,
            Sharing::Dynamic | Sharing::Stealing => LOOP_DYNAMIC,
            // A team of one takes a guided loop as one block.
            Sharing::Guided(_) if self.region.size > 1 => LOOP_GUIDED,
            Sharing::Guided(_) | Sharing::Blocks | Sharing::Cyclic => LOOP_STATIC,
        }
    }

    fn tell_chunk(&self, kind: u32, iterations: &Range<u64>) {
        // `ompt_dispatch_chunk_t`
        let chunk = [iterations.start, iterations.end - iterations.start];
        let address = chunk.as_ptr().expose_provenance();
        dispatch!(dispatch(&self.region.data, &self.data, kind, address));
    }
}

impl Observer {
    fn tell_work(&self, task: &Task, endpoint: u32, OpenWork { kind, count, .. }: OpenWork) {
        let region = &task.region.data;
        dispatch!(work(
            kind,
            endpoint,
            region,
            &task.data,
            count,
            self.caller()
        ));
    }

    fn open_work(&self, kind: u32, count: u64, end: End) {
        if kind != TASKLOOP {
            self.end_unended_work();
        }
        if let Some(task) = self.task() {
            let work = OpenWork { kind, count, end };
            task.work.borrow_mut().push(work);
            self.tell_work(task, BEGIN, work);
        }
    }

    /// Returns whether it did.
    fn end_work_if(&self, is_ending: impl FnOnce(End) -> bool) -> bool {
        let Some(task) = self.task() else {
            return false;
        };
        let ended = task.work.borrow_mut().pop_if(|it| is_ending(it.end));
        ended.map(|it| self.tell_work(task, END, it)).is_some()
    }

    pub(super) fn end_unended_work(&self) {
        self.end_work_if(|end| end == End::NextConstruct);
    }

    pub(super) fn end_all_work(&self) {
        while self.end_work_if(|_| true) {}
    }

    pub(super) fn begin_work(&self, work: Work) {
        match work {
            Work::Single => self.open_work(SINGLE_EXECUTOR, 1, End::Call),
            Work::UnendedSingle => self.open_work(SINGLE_EXECUTOR, 1, End::NextConstruct),
            Work::SkippedSingle => {
                self.open_work(SINGLE_OTHER, 1, End::Call);
                self.end_work();
            }
            Work::UnendedLoop(count) => self.open_work(LOOP_STATIC, count, End::NextConstruct),
            Work::UnendedDistribute(count) => self.open_work(DISTRIBUTE, count, End::NextConstruct),
            Work::Scope => self.open_work(SCOPE, 1, End::Call),
            Work::Taskloop(iterations) => self.open_work(TASKLOOP, iterations, End::Call),
        }
    }

    pub(super) fn end_work(&self) {
        self.end_unended_work();
        self.end_work_if(|end| end == End::Call);
    }

    pub(super) fn begin_static_loop(&self, plan: &Plan, is_distribute: bool, first: &Range<u64>) {
        let Some(task) = self.task() else { return };
        let kind = match is_distribute {
            true => DISTRIBUTE,
            false => task.kind_of_loop(plan),
        };
        self.open_work(kind, plan.iterations.count, End::StaticLoop);
        if !first.is_empty() {
            self.tell_chunk(task, kind, first);
        }
    }

    pub(super) fn begin_static_chunk(&self, iterations: &Range<u64>) {
        if let Some(task) = self.task() {
            let is_distribute = task
                .innermost_work()
                .is_some_and(|it| it.kind == DISTRIBUTE);
            let kind = [LOOP_CHUNK, DISTRIBUTE_CHUNK][usize::from(is_distribute)];
            task.tell_chunk(kind, iterations);
        }
    }

    pub(super) fn request_chunk(&self, plan: &Plan) {
        let Some(task) = self.task() else { return };
        let is_loop = |it: OpenWork| matches!(it.end, End::LastChunk | End::StaticLoop);
        if !task.innermost_work().is_some_and(is_loop) {
            self.open_work(
                task.kind_of_loop(plan),
                plan.iterations.count,
                End::LastChunk,
            );
        }
    }

    pub(super) fn begin_chunk(&self, iterations: &Range<u64>) {
        if let Some(task) = self.task()
            && let Some(work) = task.innermost_work().filter(|it| it.end == End::LastChunk)
        {
            self.tell_chunk(task, work.kind, iterations);
        }
    }

    fn tell_chunk(&self, task: &Task, work: u32, iterations: &Range<u64>) {
        match work {
            SECTIONS => {
                _ = dispatch!(dispatch(
                    &task.region.data,
                    &task.data,
                    SECTION,
                    self.caller()
                ))
            }
            DISTRIBUTE => task.tell_chunk(DISTRIBUTE_CHUNK, iterations),
            _ => task.tell_chunk(LOOP_CHUNK, iterations),
        }
    }

    pub(super) fn tell_taskloop_chunk(&self) {
        if let Some(
            task @ Task {
                chunk: Some(chunk), ..
            },
        ) = self.task()
        {
            task.tell_chunk(TASKLOOP_CHUNK, chunk);
        }
    }

    pub(super) fn end_loop(&self) {
        self.end_unended_work();
        self.end_work_if(|end| matches!(end, End::LastChunk | End::StaticLoop));
    }
}
