//! Affinity masks, and the one that the process started with.

use crate::fork::Inherited;
use ctor::ctor;

/// Linux numbers its CPUs below this.
pub const CPU_LIMIT: u32 = 8192;

/// It needs no system call on x86-64, or from glibc 2.35 on.
#[inline]
pub fn current_cpu() -> Option<u32> {
    // SAFETY: the call has no preconditions.
    u32::try_from(unsafe { libc::sched_getcpu() }).ok()
}

/// As at the first call, since each count reads a file.
pub fn online_cpus() -> i64 {
    static ONLINE: Inherited<i64> = Inherited::new();
    // SAFETY: `sysconf` has no preconditions.
    *ONLINE.get_or_init(|| unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) })
}

/// The kernel refuses a mask smaller than its own, whose size it does not tell.
#[derive(PartialEq, Eq)]
pub struct CpuMask([u64; (CPU_LIMIT / u64::BITS) as usize]);

impl CpuMask {
    pub fn of_this_thread() -> Option<Self> {
        Self::of(0)
    }

    /// The main thread's. The calling thread may have a narrower one.
    pub fn of_process() -> Option<Self> {
        Self::of(std::process::id().cast_signed()).or_else(Self::of_this_thread)
    }

    /// The process's, before any library that was loaded after this one could change it.
    pub fn at_load() -> Option<&'static Self> {
        static SAVED: Inherited<Option<CpuMask>> = Inherited::new();
        // Another library's constructor may call this before ours has run.
        SAVED.get_or_init(Self::of_process).as_ref()
    }

    fn of(thread: libc::pid_t) -> Option<Self> {
        let mut mask = Self([0; _]);
        let words = mask.0.as_mut_ptr().cast();
        // SAFETY: the call writes at most the given number of bytes, which is the size of `mask`.
        (unsafe { libc::sched_getaffinity(thread, size_of::<Self>(), words) } == 0).then_some(mask)
    }

    /// Lets the calling thread run on these CPUs only. If it fails, `errno` says why.
    pub fn bind_this_thread(&self) -> bool {
        // SAFETY: the kernel reads the given number of bytes, which is the size of `self`.
        unsafe { libc::sched_setaffinity(0, size_of::<Self>(), self.0.as_ptr().cast()) == 0 }
    }

    /// Has the kernel move `thread` to one of its CPUs that it does not `avoid`, if there is any, and
    /// leaves its mask as it was.
    ///
    /// # Safety
    /// The thread does not end meanwhile.
    pub unsafe fn move_thread(thread: libc::pthread_t, avoid: impl Fn(u32) -> bool) {
        const ALL: CpuMask = CpuMask([u64::MAX; _]);
        // SAFETY: the caller's contract. The calls use at most the size of a mask.
        let get = |mask: &mut Self| unsafe {
            libc::pthread_getaffinity_np(thread, size_of::<Self>(), mask.0.as_mut_ptr().cast()) == 0
        };
        // SAFETY: as above.
        let set = |mask: &Self| unsafe {
            libc::pthread_setaffinity_np(thread, size_of::<Self>(), mask.0.as_ptr().cast()) == 0
        };
        let (mut own, mut seen) = (Self([0; _]), Self([0; _]));
        let mut has = |mask: &Self| get(&mut seen) && seen == *mask;
        get(&mut own);
        let others: Self = own.cpus().filter(|&cpu| !avoid(cpu)).collect();
        // A mask that somebody else has set since stays. No call can check and set one at once.
        if others.cpus().next().is_none() || others == own || !set(&others) || !has(&others) {
            return;
        }
        // Linux remembers what was asked for, and would keep the thread off CPUs that come later.
        // glibc 2.34, and some containers, count only the CPUs that the thread may use.
        if own.cpus().count() as i64 != online_cpus() || !set(&ALL) || !has(&own) {
            set(&own);
        }
    }

    /// In ascending order.
    pub fn cpus(&self) -> impl Iterator<Item = u32> {
        let words = (0..).step_by(u64::BITS as usize).zip(&self.0);
        let words = words.filter(|&(_, &word)| word != 0);
        words.flat_map(|(first, word)| {
            let bits = (0..u64::BITS).filter(move |bit| word >> bit & 1 != 0);
            bits.map(move |bit| first + bit)
        })
    }

    /// Eight CPUs to a byte, from CPU 0 to the last that is set.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes: Vec<_> = self.0.iter().flat_map(|word| word.to_le_bytes()).collect();
        while bytes.pop_if(|byte| *byte == 0).is_some() {}
        bytes
    }
}

/// Leaves out numbers that Linux cannot have, and allocates nothing.
impl FromIterator<u32> for CpuMask {
    fn from_iter<I: IntoIterator<Item = u32>>(cpus: I) -> Self {
        let mut mask = Self([0; _]);
        for cpu in cpus.into_iter().filter(|&cpu| cpu < CPU_LIMIT) {
            mask.0[(cpu / u64::BITS) as usize] |= 1 << (cpu % u64::BITS);
        }
        mask
    }
}

#[ctor(unsafe)]
fn save_mask() {
    CpuMask::at_load();
}
