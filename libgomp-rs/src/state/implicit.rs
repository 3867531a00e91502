//! Everything that an implicit task, or a thread's initial task, owns.

use super::ancestry::Ancestry;
use super::context::Context;
use super::environment::Environment;
use super::frame::Frame;
use super::region::Setup;
use super::taskgroup::{OpenGroup, Origin, Taskgroup};
use super::team::Team;
use super::waiting::Wait;
use std::ptr;

/// It begins with its context.
#[repr(C)]
pub struct ImplicitTask {
    context: Context,
    frame: Frame,
    environment: Environment,
    group: Taskgroup,
}

impl ImplicitTask {
    /// # Safety
    /// As for [`Context::new`]. Its context is used only after [`ImplicitTask::anchor`].
    #[inline]
    pub unsafe fn new(team: &Team, thread_num: u32, setup: &Setup) -> Self {
        static NO_ANCESTORS: Ancestry = Ancestry::EMPTY;
        let (member, wait) = (team.member(thread_num), Wait::new(thread_num, ptr::null()));
        let group = Taskgroup::new(Origin::ImplicitTask, ptr::null(), wait, member.parker());
        setup
            .reductions
            .inspect(|&list| OpenGroup(&group).set_reductions(list));
        let stamp = member.counts.next_stamp(thread_num);
        Self {
            // SAFETY: the caller's contract.
            context: unsafe { Context::new(team, thread_num, setup) },
            frame: Frame::above(ptr::null()),
            environment: Environment::new(setup.icvs, ptr::null(), &NO_ANCESTORS, stamp),
            group,
        }
    }

    /// Points its parts at each other, and makes it its member's current task.
    ///
    /// # Safety
    /// The task does not move afterwards, and lasts for as long as its context is used.
    #[inline]
    pub unsafe fn anchor(&mut self) -> &Self {
        self.environment.inherited_group = &raw const self.group;
        self.environment.group.set(&raw const self.group);
        self.frame.environment.set(&raw const self.environment);
        let stack = self.context.stack();
        stack.current.set(&raw const self.frame);
        stack.environment.set(&raw const self.environment);
        self
    }

    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    #[inline]
    pub fn frame(&self) -> &Frame {
        &self.frame
    }
}
