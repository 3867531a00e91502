//! Everything that an implicit task, or a thread's initial task, owns.

use super::context::Context;
use super::frame::Frame;
use super::lineage::Lineage;
use super::taskgroup::{Origin, Taskgroup};
use super::team::{Setup, Team};
use std::ptr;

pub struct ImplicitTask {
    pub context: Context,
    pub frame: Frame,
    group: Taskgroup,
}

impl ImplicitTask {
    /// # Safety
    /// As for [`Context::new`]. The task is used only after [`ImplicitTask::anchor`].
    #[inline]
    pub unsafe fn new(team: &Team, thread_num: u32, setup: &Setup) -> Self {
        static NO_ANCESTORS: Lineage = Lineage::EMPTY;
        let member = team.member(thread_num);
        let group = Taskgroup::new(Origin::ImplicitTask, ptr::null(), thread_num, member.parker);
        group.reductions.set(setup.reductions);
        let frame = Frame::new(
            setup.controls,
            ptr::null(),
            &NO_ANCESTORS,
            member.next_stamp(),
        );
        Self {
            // SAFETY: the caller's contract.
            context: unsafe { Context::new(team, thread_num, setup) },
            frame: Frame {
                is_implicit: true,
                ..frame
            },
            group,
        }
    }

    /// Points the frame at the group. The task must not move afterwards.
    #[inline]
    pub fn anchor(&mut self) -> &Self {
        self.frame.inherited_group = &raw const self.group;
        self.frame.group.set(&raw const self.group);
        self
    }
}
