//! What Linux and glibc tell about the process's memory.

use crate::settings::quota;
use std::ffi::{c_char, c_void};
use std::{fs, mem, ptr, slice};

/// The faults of all threads so far, apart from those that read a disk.
pub fn faults() -> u64 {
    // SAFETY: zeroes are a valid value, and the call writes only to it.
    unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_minflt.unsigned_abs()
    }
}

/// Whether a resource limit can make `malloc` fail.
pub fn is_capped() -> bool {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA]
        .into_iter()
        .any(|resource| {
            // SAFETY: zeroes are a valid value, and the call writes only to it.
            unsafe {
                let mut limit: libc::rlimit = mem::zeroed();
                libc::getrlimit(resource, &mut limit);
                limit.rlim_cur != libc::RLIM_INFINITY
            }
        })
}

/// The bytes that all processes have left of the machine's or the cgroup's memory. It is 0 where
/// passing a limit would make `malloc` fail.
pub fn limit() -> u64 {
    if is_capped() || fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|it| it == b"2\n") {
        return 0;
    }
    let machine = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let available = number_after(&machine, "MemAvailable:").unwrap_or(0) << 10;
    available.min(quota::memory_left().unwrap_or(u64::MAX))
}

/// In bytes.
#[derive(Clone, Copy)]
pub struct Memory {
    pub resident: u64,
    /// The most that has been resident.
    pub peak: u64,
    /// Private and writable, whether it has been touched or not.
    pub mapped: u64,
}

impl Memory {
    pub fn now() -> Option<Self> {
        let status = fs::read("/proc/self/status").ok()?;
        // The process's name comes first, and may be any bytes.
        let status = String::from_utf8_lossy(&status);
        let bytes = |name| Some(number_after(&status, name)? << 10);
        Some(Self {
            resident: bytes("\nVmRSS:")?,
            peak: bytes("\nVmHWM:")?,
            mapped: bytes("\nVmData:")?,
        })
    }
}

/// One of glibc's arenas, in bytes.
#[derive(Debug, Default, PartialEq)]
pub struct Heap {
    pub size: u64,
    /// The largest that `size` has been.
    pub most: u64,
    /// Of `size`.
    pub free: u64,
}

impl Heap {
    pub fn given_back(&self) -> u64 {
        self.most.saturating_sub(self.size)
    }

    /// What would be free at the high-water mark.
    pub fn room(&self) -> u64 {
        self.given_back() + self.free
    }
}

/// Asks glibc about its heaps. A stream for each question would leave blocks of its own at the top
/// of one, so this has one for good.
pub struct Inquiry {
    stream: *mut libc::FILE,
    /// What the stream has been given.
    text: *mut Vec<u8>,
}

// SAFETY: a stream may change threads, and the text is used only through `&mut self`.
unsafe impl Send for Inquiry {}

/// `cookie_io_functions_t`.
#[repr(C)]
struct StreamFunctions {
    read: usize,
    write: unsafe extern "C" fn(*mut Vec<u8>, *const u8, usize) -> isize,
    seek: usize,
    close: usize,
}

impl Default for Inquiry {
    fn default() -> Self {
        unsafe extern "C" {
            fn fopencookie(
                text: *mut c_void,
                mode: *const c_char,
                _: StreamFunctions,
            ) -> *mut libc::FILE;
        }
        unsafe extern "C" fn write(text: *mut Vec<u8>, bytes: *const u8, count: usize) -> isize {
            // SAFETY: glibc passes the stream's text and that many bytes.
            unsafe { (*text).extend_from_slice(slice::from_raw_parts(bytes, count)) };
            count.cast_signed()
        }
        let (text, read, seek, close) = (Box::into_raw(Box::<Vec<u8>>::default()), 0, 0, 0);
        let functions = StreamFunctions {
            read,
            write,
            seek,
            close,
        };
        // SAFETY: the text is never freed. With no buffer, only `heaps` makes the stream write.
        unsafe {
            let stream = fopencookie(text.cast(), c"w".as_ptr(), functions);
            if !stream.is_null() {
                libc::setvbuf(stream, ptr::null_mut(), libc::_IONBF, 0);
            }
            Self { stream, text }
        }
    }
}

impl Inquiry {
    /// The main one first. None if glibc does not tell.
    pub fn heaps(&mut self) -> Vec<Heap> {
        // SAFETY: the stream is open, and has finished with the text when the call returns.
        let text = unsafe {
            if !self.stream.is_null() {
                libc::malloc_info(0, self.stream);
            }
            mem::take(&mut *self.text)
        };
        parse_heaps(&String::from_utf8_lossy(&text)).unwrap_or_default()
    }
}

/// Reads the XML of `malloc_info`.
fn parse_heaps(text: &str) -> Option<Vec<Heap>> {
    let heaps = text.strip_prefix("<malloc version=\"1\">")?.split("<heap ");
    let parse = |heap: &str| {
        let size_of = |tag: &str| number_after(heap.split_once(tag)?.1, "size=\"");
        Some(Heap {
            size: size_of("<system type=\"current\"")?,
            most: size_of("<system type=\"max\"")?,
            free: size_of("<total type=\"rest\"")?,
        })
    };
    heaps.skip(1).map(parse).collect()
}

fn number_after(text: &str, name: &str) -> Option<u64> {
    let rest = text.split_once(name)?.1.trim_start();
    rest.split(|it: char| !it.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glibc_tells_of_a_heap_that_has_grown() {
        let blocks: Vec<_> = (0..100).map(|_| vec![1_u8; 100_000]).collect();
        drop(std::hint::black_box(blocks));
        let heaps = Inquiry::default().heaps();
        assert!(heaps.iter().any(|it| it.most >= 10_000_000), "{heaps:?}");
        assert!(Memory::now().is_some_and(|it| it.peak >= 9_000_000));
    }

    #[test]
    fn an_unknown_format_gives_no_heaps() {
        assert_eq!(parse_heaps("<malloc version=\"2\"><heap nr=\"0\">"), None);
        assert_eq!(parse_heaps("<malloc version=\"1\"><heap nr=\"0\">"), None);
    }
}
