//! Everything that an implicit task, or a thread's initial task, owns.

use super::context::Context;
use super::environment::Environment;
use super::frame::Frame;
use super::lineage::Lineage;
use super::taskgroup::{Origin, Taskgroup};
use super::team::{Setup, Team};
use super::waiting::Wait;
use std::ptr;

pub struct ImplicitTask {
    pub context: Context,
    pub frame: Frame,
    pub environment: Environment,
    group: Taskgroup,
}

impl ImplicitTask {
    /// # Safety
    /// As for [`Context::new`]. The task is used only after [`ImplicitTask::anchor`].
    #[inline]
    pub unsafe fn new(team: &Team, thread_num: u32, setup: &Setup) -> Self {
        static NO_ANCESTORS: Lineage = Lineage::EMPTY;
        let (member, wait) = (team.member(thread_num), Wait::new(thread_num, ptr::null()));
        let group = Taskgroup::new(Origin::ImplicitTask, ptr::null(), wait, member.parker);
        group.reductions.set(setup.reductions);
        let stamp = member.next_stamp();
        Self {
            // SAFETY: the caller's contract.
            context: unsafe { Context::new(team, thread_num, setup) },
            frame: Frame::above(ptr::null()),
            environment: Environment::new(setup.controls, ptr::null(), &NO_ANCESTORS, stamp),
            group,
        }
    }

    /// Points its parts at each other. The task must not move afterwards.
    #[inline]
    pub fn anchor(&mut self) -> &Self {
        self.environment.inherited_group = &raw const self.group;
        self.environment.group.set(&raw const self.group);
        self.frame.environment.set(&raw const self.environment);
        self.context
            .member()
            .stack
            .current
            .set(&raw const self.frame);
        self
    }
}
