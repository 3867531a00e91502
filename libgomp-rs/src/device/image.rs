//! Offload images: a module's target regions and `declare target` variables, and their device code.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use host_process::fork::Mutex;

/// A `declare target` variable, as GCC lists it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Variable {
    pub host: usize,
    size_and_link: usize,
}

impl Variable {
    const LINK: usize = 1 << (usize::BITS - 1);

    pub fn size(self) -> usize {
        self.size_and_link & !Self::LINK
    }

    /// Under `link`, the device has only a pointer, which follows the variable as it is mapped.
    pub fn is_link(self) -> bool {
        self.size_and_link & Self::LINK != 0
    }
}

/// A kind of GPU that GCC builds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Nvptx,
    Gcn,
}

impl Target {
    /// In the order in which libgomp numbers their devices.
    pub const ALL: [Self; 2] = [Self::Nvptx, Self::Gcn];

    fn from_number(number: i32) -> Option<Self> {
        match number {
            5 => Some(Self::Nvptx),
            8 => Some(Self::Gcn),
            _ => None,
        }
    }

    pub fn vendor(self) -> &'static str {
        match self {
            Self::Nvptx => "NVIDIA",
            Self::Gcn => "AMD",
        }
    }

    /// As `-foffload` takes it.
    pub fn triplet(self) -> &'static str {
        match self {
            Self::Nvptx => "nvptx-none",
            Self::Gcn => "amdgcn-amdhsa",
        }
    }
}

/// The clauses of `requires` that a device must meet, as GCC's bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requirements(pub u32);

impl Requirements {
    const SHARED_MEMORY: u32 = 0x20;
    const REVERSE_OFFLOAD: u32 = 0x80;
    const SELF_MAPS: u32 = 0x400;
    /// It says only that the module has target constructs.
    const TARGET_USED: u32 = 0x200;

    pub fn of_all(images: &[Image]) -> Self {
        let codes = images.iter().filter_map(|image| image.code);
        Self(codes.fold(0, |all, code| all | code.requirements.0))
    }

    pub fn shares_memory(self) -> bool {
        self.0 & (Self::SHARED_MEMORY | Self::SELF_MAPS) != 0
    }

    pub fn has_reverse_offload(self) -> bool {
        self.0 & Self::REVERSE_OFFLOAD != 0
    }
}

/// What a device's compiler has built.
#[derive(Clone, Copy)]
pub struct Code {
    pub target: Target,
    /// The release of libgomp's interface in the high half, and of the target's in the low.
    pub version: u32,
    pub requirements: Requirements,
    /// The target's own description, which is valid while the image is registered.
    pub data: usize,
}

impl Code {
    /// That of GCC 14 to 16. GCC 12 has 1, and GCC 13 has 2.
    pub const NEWEST_INTERFACE: u32 = 3;

    pub fn interface(self) -> u32 {
        self.version >> 16
    }
}

#[derive(Clone, Default)]
pub struct Image {
    /// Tells apart two images that were at the same address at different times.
    pub id: u64,
    /// The host version of each region.
    pub functions: Vec<usize>,
    pub variables: Vec<Variable>,
    /// The host version of each `declare target indirect` function.
    pub indirect_functions: Vec<usize>,
    pub code: Option<Code>,
}

impl Image {
    pub fn code_for(&self, target: Target) -> Option<Code> {
        self.code.filter(|code| code.target == target)
    }
}

/// # Safety
/// `bytes` hold an array of `T`.
pub unsafe fn read_list<T: Copy>(bytes: &Range<usize>) -> Vec<T> {
    // SAFETY: the caller's contract.
    let at = |index| unsafe { (bytes.start as *const T).add(index).read_unaligned() };
    (0..bytes.len() / size_of::<T>()).map(at).collect()
}

/// Each image, with the address that was registered.
static REGISTERED: Mutex<Vec<(usize, Image)>> = Mutex::new(Vec::new());
/// Changed under `REGISTERED`'s lock.
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// 0 until an image is registered.
pub fn generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

pub fn registered() -> Vec<Image> {
    let registered = REGISTERED.lock();
    registered.iter().map(|(_, image)| image.clone()).collect()
}

/// This runs in a constructor, so it only takes note.
///
/// # Safety
/// The arguments are GCC's, and stay valid until [`unregister`]. `lists` has the bounds of the
/// regions, of the variables and, from GCC 14, of the indirect functions.
pub unsafe fn register(version: u32, lists: *const [usize; 2], target: i32, address: usize) {
    let Some(target) = Target::from_number(target) else {
        return;
    };
    let mut code = Code {
        target,
        version,
        requirements: Requirements::default(),
        data: address,
    };
    let mut registered = REGISTERED.lock();
    // SAFETY: the caller's contract.
    let image = unsafe {
        if code.interface() >= 2 {
            let clauses = (address as *const usize).read() as u32;
            code.requirements = Requirements(clauses & !Requirements::TARGET_USED);
            code.data += size_of::<usize>();
        }
        let list = |index| {
            let [start, end] = lists.add(index).read();
            start..end
        };
        Image {
            id: GENERATION.fetch_add(1, Ordering::Release),
            functions: read_list(&list(0)),
            variables: read_list(&list(1)),
            indirect_functions: read_list(&if code.interface() >= 3 { list(2) } else { 0..0 }),
            code: Some(code),
        }
    };
    registered.push((address, image));
}

/// Gives the image's id.
pub(super) fn unregister(address: usize) -> Option<u64> {
    let mut registered = REGISTERED.lock();
    let index = registered.iter().position(|(other, _)| *other == address)?;
    GENERATION.fetch_add(1, Ordering::Release);
    Some(registered.remove(index).1.id)
}
