//! A thread's private tasks: deferred, but in no queue, and as cheap to make and run as a call.
//!
//! They lie on a stack of slots. A task's children are the slots on top, and a child that its
//! parent's wait runs keeps its slot meanwhile. Publishing turns the others into ordinary records.

use super::frame::Frame;
use super::task::{Body, ToolData};
use super::team::Team;
use host_process::diagnostic::out_of_memory;
use std::alloc::{self, Layout};
use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

/// The most data that a slot holds, and its alignment. The size is a multiple of [`WORD`].
pub const SLOT_BYTES: usize = 124;
pub const SLOT_ALIGNMENT: usize = 16;
pub const WORD: usize = size_of::<u32>();

#[inline(always)]
pub fn fits_slot(size: usize, alignment: usize) -> bool {
    size <= SLOT_BYTES && size.is_multiple_of(WORD) && alignment <= SLOT_ALIGNMENT
}

/// Spares the slots' memory in a team that has only a few tasks, as in a recursion of regions.
const PUBLIC_TASKS_AT_FIRST: u32 = 16;

/// In place of a size: the task has started.
pub const RUNNING: u32 = u32::MAX;
/// It had started when everything below it was published.
const SETTLED: u32 = u32::MAX - 1;
/// The task has been published, and the slot is only in the way.
const VACATED: u32 = u32::MAX - 2;

#[repr(C)]
struct Slot {
    /// `below` is the task's parent. The rest is bare unless the task is running.
    frame: Frame,
    body: Body,
    /// The bytes of data, or one of the states above.
    size: u32,
    data: UnsafeCell<Data>,
    /// Set only while the thread has tools.
    tool_data: ToolData,
}

#[repr(C, align(16))]
struct Data(MaybeUninit<[u8; SLOT_BYTES]>);

const _: () = assert!(align_of::<Data>() == SLOT_ALIGNMENT);

/// For the assembly: offsets in a slot, which begins with its frame, and in a `TaskStack`.
#[cfg(has_shortcuts)]
pub mod offsets {
    use super::{Frame, Slot, Slots};
    use crate::state::stack::TaskStack;
    use crate::sync::biased::BiasedLock;
    use std::mem::offset_of;

    type Lock = BiasedLock<Slots>;
    const LOCK: usize = offset_of!(TaskStack, slots);

    pub const CHILD_SET: usize = offset_of!(Frame, child_set);
    pub const ENVIRONMENT: usize = offset_of!(Frame, environment);
    pub const BELOW: usize = offset_of!(Frame, below);
    pub const BODY: usize = offset_of!(Slot, body);
    pub const SIZE: usize = offset_of!(Slot, size);
    pub const DATA: usize = offset_of!(Slot, data);
    pub const NEXT_SLOT: usize = size_of::<Slot>();

    pub const CURRENT: usize = offset_of!(TaskStack, current);
    pub const STATE: usize = LOCK + Lock::STATE_OFFSET;
    pub const NEEDS_CARE: u64 = Lock::NEEDS_CARE;
    pub const IS_IN_USE: usize = LOCK + Lock::IS_IN_USE_OFFSET;
    pub const TOP: usize = LOCK + Lock::VALUE_OFFSET + offset_of!(Slots, top);
    pub const LIMIT: usize = LOCK + Lock::VALUE_OFFSET + offset_of!(Slots, limit);
}

/// A slot whose task has been created. Only unsafe calls give one out, to be used until that task
/// has ended or been published.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Occupied(NonNull<Slot>);

impl Occupied {
    /// Only for a task that has started.
    #[inline(always)]
    pub fn frame<'a>(self) -> &'a Frame {
        // SAFETY: the frame lasts until the task has ended.
        unsafe { &(*self.0.as_ptr()).frame }
    }

    #[inline(always)]
    pub fn parent<'a>(self) -> &'a Frame {
        // SAFETY: a task's private children are published before it ends.
        unsafe { &*(*self.0.as_ptr()).frame.below }
    }

    #[inline(always)]
    pub fn body(self) -> Body {
        // SAFETY: the slot is occupied.
        unsafe { (*self.0.as_ptr()).body }
    }

    #[inline(always)]
    pub fn data(self) -> *mut c_void {
        // SAFETY: the slot is occupied.
        unsafe { (&raw mut (*self.0.as_ptr()).data).cast() }
    }

    /// The bytes of its data, unless it has started.
    #[inline]
    pub(super) fn pending_size(self) -> Option<usize> {
        // SAFETY: the slot is occupied.
        let size = unsafe { (*self.0.as_ptr()).size };
        (size < VACATED).then_some(size as usize)
    }

    #[inline(always)]
    pub fn tool_data<'a>(self) -> &'a ToolData {
        // SAFETY: the slot is occupied, and its memory was zeroed at first.
        unsafe { &(*self.0.as_ptr()).tool_data }
    }
}

/// Below the lowest slot is one that has no parent, so that there always is a slot to look at.
struct Floor(MaybeUninit<Slot>);
// SAFETY: nobody writes it.
unsafe impl Sync for Floor {}
/// For a stack that has no memory yet.
static FLOOR: Floor = Floor(MaybeUninit::zeroed());

/// A pending slot lies above its parent's, if that has one, and above every settled or vacated one.
#[repr(C)]
pub(super) struct Slots {
    /// The first free slot.
    top: *mut Slot,
    /// A push fails from here on, so that the scheduler has a say.
    limit: *mut Slot,
    /// From here up, every slot is pending or running.
    fresh: *mut Slot,
    floor: *mut Slot,
    capacity: usize,
    /// The slots from here on are yet to be zeroed, so that they take no memory.
    untouched: *mut Slot,
    /// Whose they are, for the thread that publishes them. Set at each offer.
    pub(super) team: *const Team,
    pub(super) thread_num: u32,
    pub(super) has_tool_data: bool,
    /// How many tasks are to be made public before the next private one.
    pub(super) public_tasks_due: u32,
}

impl Slots {
    pub fn new() -> Self {
        let floor = FLOOR.0.as_ptr().cast_mut();
        Self {
            top: floor.wrapping_add(1),
            limit: ptr::null_mut(),
            fresh: floor.wrapping_add(1),
            floor,
            capacity: 0,
            untouched: ptr::null_mut(),
            team: ptr::null(),
            thread_num: 0,
            has_tool_data: false,
            public_tasks_due: PUBLIC_TASKS_AT_FIRST,
        }
    }

    /// Makes a pending child of `parent`, unless the limit has been reached. Says whether it did.
    ///
    /// # Safety
    /// `data` has `size` bytes, which fit a slot. `parent` is the thread's current frame.
    #[inline(always)]
    pub unsafe fn push(
        &mut self,
        parent: *const Frame,
        body: Body,
        data: *const c_void,
        size: usize,
        describe: impl FnOnce(&mut ToolData),
    ) -> bool {
        let slot = self.top;
        if slot >= self.limit {
            return false;
        }
        // SAFETY: a slot below the limit exists, and this one is free.
        unsafe {
            self.top = slot.add(1);
            (&raw mut (*slot).frame.below).write(parent);
            (&raw mut (*slot).body).write(body);
            (&raw mut (*slot).size).write(size as u32);
            copy_fresh_data(data.cast(), (&raw mut (*slot).data).cast(), size);
            describe(&mut (*slot).tool_data);
        }
        true
    }

    /// Whether `parent`, the thread's current frame, has a pending child.
    #[inline(always)]
    pub fn has_child(&self, parent: *const Frame) -> bool {
        // SAFETY: every slot below the top has a parent, or null.
        unsafe { (*self.top.sub(1)).frame.below == parent }
    }

    /// Starts the newest pending child of `parent`, the thread's current frame.
    #[inline(always)]
    pub fn start_child(&mut self, parent: *const Frame) -> Option<Occupied> {
        // SAFETY: the slot is that child's.
        self.has_child(parent).then(|| unsafe {
            let slot = self.top.sub(1);
            (*slot).size = RUNNING;
            Occupied(NonNull::new_unchecked(slot))
        })
    }

    /// Frees the slot of a task that has ended, unless that has left something behind.
    #[inline(always)]
    pub fn try_free(&mut self, ended: Occupied) -> bool {
        let slot = ended.0.as_ptr();
        let is_clear = self.top == slot.wrapping_add(1) && ended.frame().is_bare();
        if is_clear {
            self.top = slot;
        }
        is_clear
    }

    /// Frees the slot of a task that has ended, and gives its pending children to its parent,
    /// unless it has left anything else behind.
    pub fn try_free_with_children(&mut self, ended: Occupied) -> bool {
        let (slot, parent) = (ended.0.as_ptr(), ptr::from_ref(ended.parent()));
        // SAFETY: the slots from this one to the top have been written. A pending one may move.
        unsafe {
            let is_pending = |above: *mut Slot| (*above).frame.below == ended.frame();
            if !ended.frame().is_bare() || self.top > slot.add(1) && !is_pending(slot.add(1)) {
                return false;
            }
            self.top = self.top.sub(1);
            for index in 0..self.top.offset_from_unsigned(slot) {
                slot.add(index)
                    .copy_from_nonoverlapping(slot.add(index + 1), 1);
                (*slot.add(index)).frame.below = parent;
            }
        }
        true
    }

    /// Frees the slot of a task that has ended, and has no pending child.
    pub fn free(&mut self, ended: Occupied) {
        self.top = ended.0.as_ptr();
        self.drop_vacated();
    }

    /// Frees the vacated slots that are on top.
    fn drop_vacated(&mut self) {
        // SAFETY: the floor is not vacated.
        unsafe {
            while (*self.top.sub(1)).size == VACATED {
                self.top = self.top.sub(1);
            }
        }
    }

    /// A lower bound on the unfinished tasks here.
    #[inline]
    pub fn len(&mut self) -> u32 {
        self.fresh = self.fresh.min(self.top);
        ((self.top.addr() - self.fresh.addr()) / size_of::<Slot>()) as u32
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.top < self.limit
    }

    /// Whether pushes have been allowed since all tasks were last published.
    #[inline]
    pub fn is_open(&self) -> bool {
        !self.limit.is_null()
    }

    /// Allows up to `pushes` more. Returns whether there is room for one.
    pub fn open(&mut self, pushes: u32, capacity: usize) -> bool {
        if self.capacity == 0 {
            self.allocate(capacity);
        }
        self.drop_vacated();
        let end = self.floor.wrapping_add(self.capacity);
        self.limit = end.min(self.top.wrapping_add(pushes as usize));
        if self.limit > self.untouched {
            // SAFETY: those slots lie within the memory, and are free.
            unsafe {
                (self.untouched).write_bytes(0, self.limit.offset_from_unsigned(self.untouched))
            };
            self.untouched = self.limit;
        }
        self.has_room()
    }

    #[cold]
    fn allocate(&mut self, capacity: usize) {
        let layout = Self::layout(capacity);
        // SAFETY: the layout is not empty.
        unsafe {
            self.floor = alloc::alloc(layout).cast();
            if self.floor.is_null() {
                out_of_memory(layout.size());
            }
            self.floor.write_bytes(0, 1);
            self.top = self.floor.add(1);
            (self.fresh, self.untouched) = (self.top, self.top);
        }
        self.capacity = capacity;
    }

    fn layout(capacity: usize) -> Layout {
        Layout::array::<Slot>(capacity).expect("a stack is small")
    }

    /// Gives `publish` the pending children of `parent`, oldest first, and frees their slots.
    pub fn drain_children(&mut self, parent: *const Frame, mut publish: impl FnMut(Occupied)) {
        let end = self.top;
        // SAFETY: those slots are occupied, and the limit stays within the memory.
        unsafe {
            while self.has_child(parent) {
                self.top = self.top.sub(1);
                // They still count against the cut-off.
                self.limit = self.limit.sub(1).max(self.top);
            }
            for index in 0..end.offset_from_unsigned(self.top) {
                publish(Occupied(NonNull::new_unchecked(self.top.add(index))));
            }
        }
    }

    /// Gives `visit` every slot that may be pending, oldest first, and vacates those that are.
    /// No push succeeds from then on.
    pub fn drain(&mut self, mut visit: impl FnMut(Occupied)) {
        // SAFETY: all slots between the floor and the top have been written.
        unsafe {
            let mut slot = self.top;
            while slot > self.floor.add(1) && !matches!((*slot.sub(1)).size, SETTLED | VACATED) {
                slot = slot.sub(1);
            }
            while slot < self.top {
                visit(Occupied(NonNull::new_unchecked(slot)));
                match (*slot).size {
                    RUNNING => (*slot).size = SETTLED,
                    _ => ((*slot).size, (*slot).frame.below) = (VACATED, ptr::null()),
                }
                slot = slot.add(1);
            }
        }
        self.drop_vacated();
        (self.fresh, self.limit) = (self.top, ptr::null_mut());
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        if self.capacity != 0 {
            // SAFETY: `allocate` gave this memory.
            unsafe { alloc::dealloc(self.floor.cast(), Self::layout(self.capacity)) }
        }
    }
}

#[repr(C, packed)]
struct Word(u32);

/// Copies data that has just been stored field by field, and will soon be loaded likewise. A load
/// stalls if it is wider than the store that it reads, so this loads words and stores pairs.
///
/// # Safety
/// `size` is a multiple of [`WORD`]. `from` has that many bytes, and `to` is a slot's data.
#[inline(always)]
unsafe fn copy_fresh_data(from: *const Word, to: *mut u32, size: usize) {
    // SAFETY: the caller's contract.
    unsafe {
        let word = |offset| from.byte_add(offset).read_volatile().0;
        let copy_pair = |offset| {
            let pair = u64::from(word(offset)) | u64::from(word(offset + WORD)) << u32::BITS;
            to.byte_add(offset).cast::<u64>().write(pair);
        };
        let mut offset = 0;
        while offset + 4 * WORD <= size {
            copy_pair(offset);
            copy_pair(offset + 2 * WORD);
            offset += 4 * WORD;
        }
        if size & (3 * WORD) != 0 {
            if size & (2 * WORD) != 0 {
                copy_pair(offset);
            }
            if size & WORD != 0 {
                to.byte_add(size - WORD).write(word(size - WORD));
            }
        }
    }
}

const _: () = assert!(cfg!(target_endian = "little"));
