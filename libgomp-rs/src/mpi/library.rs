//! The program's MPI library: its binary interface, and the calls that we make to it.

use std::ffi::{CStr, c_char, c_int, c_void};

/// An argument: an integer, a handle or a pointer. The upper half of a narrow one is undefined.
pub type Word = usize;
pub const MAX_ARGUMENTS: usize = 12;
pub const SUCCESS: c_int = 0;
/// Room for one status of any family.
pub type StatusBuffer = [u64; 4];

/// Gives the library's definition of a symbol, or null.
pub type Finder = unsafe extern "C" fn(*const c_char) -> *mut c_void;

/// Any MPI function. On Linux, one that takes fewer arguments ignores the rest.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Function(Signature);

#[rustfmt::skip]
type Signature = unsafe extern "C" fn(
    Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
) -> c_int;

impl Function {
    /// # Safety
    /// `address` is null or that of an MPI function.
    pub unsafe fn at(address: *mut c_void) -> Option<Self> {
        // SAFETY: the caller's contract.
        unsafe { std::mem::transmute::<*mut c_void, Option<Signature>>(address) }.map(Self)
    }

    /// # Safety
    /// The arguments are valid for the function.
    #[inline]
    pub unsafe fn call<const N: usize>(self, arguments: [Word; N]) -> c_int {
        let mut all = [0; MAX_ARGUMENTS];
        all[..N].copy_from_slice(&arguments);
        let [a, b, c, d, e, f, g, h, i, j, k, l] = all;
        // SAFETY: the caller's contract.
        unsafe { (self.0)(a, b, c, d, e, f, g, h, i, j, k, l) }
    }
}

/// A place for the library to write a result to.
pub fn out<T: ?Sized>(place: &mut T) -> Word {
    std::ptr::from_mut(place).expose_provenance()
}

/// # Safety
/// `array` points to more than `index` values.
#[inline]
pub unsafe fn read<T>(array: Word, index: usize) -> T {
    // SAFETY: the caller's contract.
    unsafe {
        std::ptr::with_exposed_provenance::<T>(array)
            .add(index)
            .read_unaligned()
    }
}

/// The libraries of a family can stand in for each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    /// Handles are pointers.
    OpenMpi,
    /// Handles are integers. Intel MPI, MVAPICH and Cray MPICH keep to its interface.
    Mpich,
    /// The standard ABI of MPI 5. Handles are pointers, and most of a status is the library's own.
    Standard,
}

impl Family {
    /// A library of the standard ABI may bring in the variables of its native one, so it is asked first.
    fn detect(
        find: impl Fn(&CStr) -> *mut c_void,
        variable: impl Fn(&CStr) -> Word,
    ) -> Option<Self> {
        let (mut major, mut minor): (c_int, c_int) = (-1, -1);
        // SAFETY: these are the function's arguments.
        unsafe {
            let get_version = Function::at(find(c"PMPI_Abi_get_version"));
            get_version.map(|it| it.call([out(&mut major), out(&mut minor)]));
        }
        match major {
            1 => Some(Self::Standard),
            2.. => None,
            _ if variable(c"ompi_mpi_comm_world") != 0 => Some(Self::OpenMpi),
            _ => (variable(c"MPIR_Dup_fn") != 0).then_some(Self::Mpich),
        }
    }
}

macro_rules! functions {
    ($($field:ident = $symbol:literal,)*) => {
        pub struct Functions { $(pub $field: Function,)* }

        impl Functions {
            fn find(find: impl Fn(&CStr) -> *mut c_void) -> Option<Self> {
                // SAFETY: each symbol names an MPI function.
                Some(Self { $($field: unsafe { Function::at(find($symbol)) }?,)* })
            }
        }
    };
}

functions! {
    bcast = c"PMPI_Bcast",
    comm_create_keyval = c"PMPI_Comm_create_keyval",
    comm_idup = c"PMPI_Comm_idup",
    comm_free = c"PMPI_Comm_free",
    comm_get_attr = c"PMPI_Comm_get_attr",
    comm_group = c"PMPI_Comm_group",
    comm_rank = c"PMPI_Comm_rank",
    comm_remote_group = c"PMPI_Comm_remote_group",
    comm_set_attr = c"PMPI_Comm_set_attr",
    comm_size = c"PMPI_Comm_size",
    comm_test_inter = c"PMPI_Comm_test_inter",
    get_elements = c"PMPI_Get_elements_x",
    group_free = c"PMPI_Group_free",
    group_size = c"PMPI_Group_size",
    group_translate_ranks = c"PMPI_Group_translate_ranks",
    irecv = c"PMPI_Irecv",
    send = c"PMPI_Send",
    test = c"PMPI_Test",
    test_cancelled = c"PMPI_Test_cancelled",
    type_size = c"PMPI_Type_size_x",
}

pub struct Library {
    family: Family,
    pub functions: Functions,
    pub world: Word,
    pub byte: Word,
}

/// What a status says of a message.
pub struct Status {
    /// Negative for no message.
    pub source: c_int,
    pub tag: c_int,
    pub bytes: u64,
}

impl Library {
    /// Returns `None` for a library of any other family.
    pub fn detect(finder: Finder) -> Option<Self> {
        // SAFETY: the name is a C string.
        let find = |name: &CStr| unsafe { finder(name.as_ptr()) };
        // A program that is not position-independent has its own copy of a library's variable.
        // SAFETY: as above.
        let variable = |name: &CStr| match unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }
        {
            address if address.is_null() => find(name).expose_provenance(),
            address => address.expose_provenance(),
        };
        let family = Family::detect(find, variable)?;
        let (world, byte) = match family {
            Family::OpenMpi => (variable(c"ompi_mpi_comm_world"), variable(c"ompi_mpi_byte")),
            Family::Mpich => (0x4400_0000, 0x4c00_010d),
            Family::Standard => (0x101, 0x247),
        };
        Some(Self {
            family,
            functions: Functions::find(find)?,
            world,
            byte,
        })
    }

    /// A handle, without the undefined bits of the word that passed it.
    #[inline]
    pub fn handle(&self, word: Word) -> Word {
        match self.family {
            Family::OpenMpi | Family::Standard => word,
            Family::Mpich => word as u32 as Word,
        }
    }

    /// # Safety
    /// `array` points to more than `index` handles.
    #[inline]
    pub unsafe fn read_handle(&self, array: Word, index: usize) -> Word {
        // SAFETY: the caller's contract.
        unsafe {
            match self.family {
                Family::OpenMpi | Family::Standard => read::<Word>(array, index),
                Family::Mpich => read::<u32>(array, index) as Word,
            }
        }
    }

    /// `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`.
    #[inline]
    pub fn no_status(&self) -> Word {
        match self.family {
            Family::OpenMpi | Family::Standard => 0,
            Family::Mpich => 1,
        }
    }

    pub fn in_place(&self) -> Word {
        match self.family {
            Family::OpenMpi | Family::Standard => 1,
            Family::Mpich => Word::MAX,
        }
    }

    pub fn proc_null(&self) -> c_int {
        match self.family {
            Family::OpenMpi => -2,
            Family::Mpich => -1,
            Family::Standard => -3,
        }
    }

    /// # Safety
    /// `array` points to more than `index` statuses.
    #[inline]
    pub unsafe fn read_status(&self, array: Word, index: usize) -> Status {
        let wide = |low: c_int, high: c_int| u64::from(high as u32) << 32 | u64::from(low as u32);
        let (source, tag, is_cancelled, bytes) = match self.family {
            Family::OpenMpi => {
                // SAFETY: the caller's contract.
                let [source, tag, _, cancelled, low, high] = unsafe { read(array, index) };
                (source, tag, cancelled != 0, wide(low, high))
            }
            Family::Mpich => {
                // SAFETY: the caller's contract.
                let [low, high, source, tag, _]: [c_int; 5] = unsafe { read(array, index) };
                (source, tag, high & 1 != 0, wide(low, high >> 1))
            }
            Family::Standard => {
                let (mut cancelled, mut bytes): (c_int, u64) = (0, 0);
                // SAFETY: the caller's contract. A status of no message is not examined further.
                unsafe {
                    let mut status: [c_int; 8] = read(array, index);
                    let [source, tag, ..] = status;
                    let status = out(&mut status);
                    if source >= 0 {
                        let functions = &self.functions;
                        functions.test_cancelled.call([status, out(&mut cancelled)]);
                        functions
                            .get_elements
                            .call([status, self.byte, out(&mut bytes)]);
                    }
                    (source, tag, cancelled != 0, bytes)
                }
            }
        };
        Status {
            source: if is_cancelled { -1 } else { source },
            tag,
            bytes,
        }
    }

    /// # Safety
    /// `datatype` is valid, unless `count` is 0.
    #[inline]
    pub unsafe fn bytes(&self, count: i64, datatype: Word) -> u64 {
        let mut size = 0_i64;
        if count > 0 {
            // SAFETY: the caller's contract.
            unsafe { self.functions.type_size.call([datatype, out(&mut size)]) };
        }
        count.saturating_mul(size).max(0) as u64
    }
}
