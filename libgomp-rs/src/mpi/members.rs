//! Turns a rank in any communicator into one in `MPI_COMM_WORLD`.

use super::library::{Library, SUCCESS, Word, out};
use std::ffi::c_int;
use std::sync::{Arc, Mutex};

/// The ranks that a communicator's calls can name.
#[derive(Clone)]
pub enum Members {
    World(u32),
    Other(Arc<Group>),
}

pub struct Group {
    /// Negative for a process of another job.
    world_ranks: Vec<c_int>,
    is_remote: bool,
}

impl Members {
    #[inline]
    pub fn world_rank(&self, rank: c_int) -> Option<u32> {
        let rank = u32::try_from(rank).ok()?;
        match self {
            Self::World(_) => Some(rank),
            Self::Other(group) => u32::try_from(*group.world_ranks.get(rank as usize)?).ok(),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::World(count) => *count as usize,
            Self::Other(group) => group.world_ranks.len(),
        }
    }

    /// Whether they are the other side of an intercommunicator.
    pub fn are_remote(&self) -> bool {
        matches!(self, Self::Other(group) if group.is_remote)
    }
}

/// Keeps each communicator's [`Group`] as an attribute, which MPI deletes along with it.
pub struct Directory {
    world_size: u32,
    key: c_int,
    /// Held to set an attribute: a second setting would delete the first under its reader.
    setting: Mutex<()>,
}

impl Directory {
    /// # Safety
    /// MPI is initialized.
    pub unsafe fn new(library: &Library, world_size: u32) -> Self {
        let (copy, delete) = (never_copy as *const (), drop_group as *const ());
        let mut key = 0;
        let arguments = [copy as Word, delete as Word, out(&mut key), 0];
        // SAFETY: the callbacks have the types that MPI expects.
        unsafe { library.functions.comm_create_keyval.call(arguments) };
        Self {
            world_size,
            key,
            setting: Mutex::new(()),
        }
    }

    /// # Safety
    /// `comm` is a valid communicator.
    #[inline]
    pub unsafe fn members(&self, library: &Library, comm: Word) -> Members {
        if library.handle(comm) == library.world {
            return Members::World(self.world_size);
        }
        // SAFETY: the caller's contract.
        Members::Other(unsafe {
            self.get(library, comm)
                .unwrap_or_else(|| self.set(library, comm))
        })
    }

    /// # Safety
    /// As [`Directory::members`].
    unsafe fn get(&self, library: &Library, comm: Word) -> Option<Arc<Group>> {
        let (mut group, mut is_set) = (std::ptr::null::<Group>(), 0 as c_int);
        let arguments = [comm, self.key as Word, out(&mut group), out(&mut is_set)];
        // SAFETY: only `set` gives the attribute a value, which lives as long as `comm`.
        unsafe {
            library.functions.comm_get_attr.call(arguments);
            (is_set != 0).then(|| {
                Arc::increment_strong_count(group);
                Arc::from_raw(group)
            })
        }
    }

    /// # Safety
    /// As [`Directory::members`].
    #[cold]
    unsafe fn set(&self, library: &Library, comm: Word) -> Arc<Group> {
        let _setting = host_process::lock(&self.setting);
        // SAFETY: the caller's contract. `drop_group` gives up the attribute's count.
        unsafe {
            self.get(library, comm).unwrap_or_else(|| {
                let group = Arc::new(translate(library, comm));
                let value = Arc::into_raw(group.clone()).expose_provenance();
                let arguments = [comm, self.key as Word, value];
                library.functions.comm_set_attr.call(arguments);
                group
            })
        }
    }
}

/// # Safety
/// `comm` is a valid communicator.
unsafe fn translate(library: &Library, comm: Word) -> Group {
    let functions = &library.functions;
    let (mut is_inter, mut size): (c_int, c_int) = (0, 0);
    let (mut group, mut world): (Word, Word) = (0, 0);
    // SAFETY: the caller's contract. Both arrays have `size` ranks.
    unsafe {
        functions.comm_test_inter.call([comm, out(&mut is_inter)]);
        let group_of = match is_inter {
            0 => functions.comm_group,
            _ => functions.comm_remote_group,
        };
        group_of.call([comm, out(&mut group)]);
        functions.comm_group.call([library.world, out(&mut world)]);
        functions.group_size.call([group, out(&mut size)]);
        let mut ranks: Vec<c_int> = (0..size).collect();
        let mut world_ranks = vec![-1; ranks.len()];
        let (from, to) = (out(&mut ranks[..]), out(&mut world_ranks[..]));
        let arguments = [group, size as Word, from, world, to];
        functions.group_translate_ranks.call(arguments);
        functions.group_free.call([out(&mut group)]);
        functions.group_free.call([out(&mut world)]);
        Group {
            world_ranks,
            is_remote: is_inter != 0,
        }
    }
}

extern "C" fn never_copy(_: Word, _: Word, _: Word, _: Word, _: Word, copies: &mut c_int) -> c_int {
    *copies = 0;
    SUCCESS
}

/// # Safety
/// `group` is the value that [`Directory::set`] gave the attribute.
unsafe extern "C" fn drop_group(_: Word, _: Word, group: *const Group, _: Word) -> c_int {
    // SAFETY: the caller's contract.
    drop(unsafe { Arc::from_raw(group) });
    SUCCESS
}
