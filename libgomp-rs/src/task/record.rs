//! What a new task is asked to be, and the making of its record.

use crate::state::blocks::Blocks;
use crate::state::dependences::Dependences;
use crate::state::environment::Environment;
use crate::state::frame::Frame;
use crate::state::task::{Body, Creation, Family, Ready, Shape, Task};
use crate::state::team::Member;
use crate::state::waiting::Wait;
use crate::sync::join::Join;
use crate::thread::Thread;
use host_process::diagnostic;
use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;

/// Constructs a task's data from what its creator laid out.
pub type CopyFunction = unsafe extern "C" fn(to: *mut c_void, from: *mut c_void);

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub body: Body,
    /// What the profile calls the task.
    pub site: usize,
    /// Valid until the task has been created.
    pub data: *mut c_void,
    pub copy: Option<CopyFunction>,
    pub size: usize,
    pub alignment: usize,
    /// The `if` clause.
    pub deferrable: bool,
    pub is_final: bool,
    pub priority: u32,
    pub dependences: Option<&'a Dependences>,
    /// Where a detached task's event goes, besides into the first word of its data.
    pub detach: Option<*mut usize>,
    /// What a taskloop's piece gets in the first two words of its data.
    pub bounds: Option<[u64; 2]>,
    /// The body must run even after cancellation, to destroy its data.
    pub owns_objects: bool,
}

impl Request<'_> {
    /// A deferrable task with no clauses.
    #[inline]
    pub fn new(body: Body, data: *mut c_void, size: usize, alignment: usize) -> Self {
        Self {
            body,
            site: body as usize,
            data,
            copy: None,
            size,
            alignment,
            deferrable: true,
            is_final: false,
            priority: 0,
            dependences: None,
            detach: None,
            bounds: None,
            owns_objects: false,
        }
    }

    /// Never empty.
    #[inline]
    pub fn data_layout(&self) -> Layout {
        Layout::from_size_align(self.size.max(1), self.alignment.max(1))
            .unwrap_or_else(|_| too_large())
    }

    /// Gives the program a detached task's event, before the data is copied.
    ///
    /// # Safety
    /// The request is as GCC made it.
    pub unsafe fn hand_over(&self, event: usize) {
        // SAFETY: GCC puts the task's own copy of the handle first in the data, if it has any.
        unsafe {
            self.detach.inspect(|variable| variable.write(event));
            if !self.data.is_null() && self.size >= size_of::<usize>() {
                self.data.cast::<usize>().write(event);
            }
        }
    }
}

#[cold]
pub fn too_large() -> ! {
    diagnostic::fatal("a task's data has an impossible size or alignment")
}

/// A running task whose frame is the caller's to change.
#[derive(Clone, Copy)]
pub struct Parent<'a> {
    pub frame: &'a Frame,
    /// The one that it sees.
    pub environment: &'a Environment,
    /// Its thread.
    pub member: &'a Member,
}

impl<'a> Parent<'a> {
    /// The current task, which has no private children.
    #[inline]
    pub fn current(thread: &'a Thread) -> Self {
        Self {
            frame: thread.frame(),
            environment: thread.environment(),
            member: thread.context().member(),
        }
    }

    /// Its family, which is made now if need be.
    #[inline]
    fn family(&self, blocks: &Blocks) -> &'a Family {
        let environment = self.environment;
        self.frame.family().unwrap_or_else(|| {
            let family = blocks.create(Family {
                lineage: environment.lineage().below(environment.stamp.get()),
                group: match self.frame.own_environment() {
                    Some(own) => own.inherited_group,
                    None => environment.group.get(),
                },
                wait: Wait::new(self.member.thread_num, environment.awaited),
                unfinished: Join::new(self.member.parker),
                environment,
                table: RefCell::new(None),
                deferred: Cell::new(0),
                unthrottled: Cell::new(0),
                is_large: Cell::new(false),
            });
            self.frame.family.set(family.as_ptr());
            // SAFETY: the family lives until the frame lets go of it.
            unsafe { family.as_ref() }
        })
    }

    /// A child, counted as unfinished. Its data is yet to be written.
    #[inline]
    pub fn child(
        &self,
        blocks: &Blocks,
        request: &Request,
        creation: Creation,
        data: Layout,
    ) -> Ready {
        let family = self.family(blocks);
        family.unfinished.add();
        let open_group = self
            .frame
            .own_environment()
            .and_then(Environment::open_group);
        open_group.inspect(|group| group.unfinished.add());
        let task = Task {
            parent: family,
            group: self.environment.group.get(),
            body: request.body,
            node: None,
            controls: self.environment.controls.get(),
            event: 0,
            site: creation.site,
            trace_ids: [creation.id, creation.parent],
            bytes: 0,
            priority: request.priority,
            depth: creation.depth,
            data_offset: 0,
            queued_at: None,
            alignment_log2: 0,
            shape: match request.owns_objects {
                true => Shape::Constructed,
                false => Shape::Plain,
            },
            is_final: request.is_final,
            is_piece: false,
            passed_over: 0,
            counted_in_group: open_group.is_some(),
        };
        allocate(blocks, task, data)
    }
}

/// Puts `task` in a block with room for `data` after it. The data is yet to be written.
#[inline]
pub fn allocate(blocks: &Blocks, task: Task, data: Layout) -> Ready {
    let (layout, offset) = (Layout::new::<Task>().extend(data)).unwrap_or_else(|_| too_large());
    let block = blocks.allocate(layout).cast::<Task>();
    // SAFETY: the block is new, and laid out for the task.
    unsafe {
        block.write(Task {
            bytes: layout.size(),
            alignment_log2: layout.align().trailing_zeros() as u8,
            data_offset: u32::try_from(offset).unwrap_or_else(|_| too_large()),
            ..task
        });
        Ready::new(block)
    }
}
