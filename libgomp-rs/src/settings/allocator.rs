//! How allocators are described: their handles, their traits, and `OMP_ALLOCATOR`.

use super::syntax::{self, Words, split_optional};

/// `omp_null_allocator`, which most routines take to mean the task's default allocator.
pub const NULL: usize = 0;
pub const DEFAULT_MEMORY: usize = 1;
pub const PINNED_MEMORY: usize = 200;
pub const MANAGED_MEMORY: usize = 201;
/// The allocator that `OMP_ALLOCATOR` describes by a memory space and traits.
pub const FROM_ENVIRONMENT: usize = 1024;

pub(super) const VALID: &str = "a predefined allocator such as omp_default_mem_alloc, or a memory \
    space with optional traits, as in omp_default_mem_space:alignment=64,pool_size=1048576";

const PREDEFINED: Words<usize> = &[
    ("omp_default_mem_alloc", DEFAULT_MEMORY),
    ("omp_large_cap_mem_alloc", 2),
    ("omp_const_mem_alloc", 3),
    ("omp_high_bw_mem_alloc", 4),
    ("omp_low_lat_mem_alloc", 5),
    ("omp_cgroup_mem_alloc", 6),
    ("omp_pteam_mem_alloc", 7),
    ("omp_thread_mem_alloc", 8),
    ("ompx_gnu_pinned_mem_alloc", PINNED_MEMORY),
    ("ompx_gnu_managed_mem_alloc", MANAGED_MEMORY),
];

/// On the host, all of these are ordinary memory.
const SPACES: Words<usize> = &[
    ("omp_default_mem_space", 0),
    ("omp_large_cap_mem_space", 1),
    ("omp_const_mem_space", 2),
    ("omp_high_bw_mem_space", 3),
    ("omp_low_lat_mem_space", 4),
    ("ompx_gnu_managed_mem_space", 200),
];

/// `omp_alloctrait_key_t`
const KEYS: Words<i32> = &[
    ("sync_hint", 1),
    ("alignment", 2),
    ("access", 3),
    ("pool_size", 4),
    ("fallback", 5),
    ("fb_data", 6),
    ("pinned", 7),
    ("partition", 8),
];

/// `omp_alloctrait_value_t`
const VALUES: Words<usize> = &[
    ("default", usize::MAX),
    ("false", 0),
    ("true", 1),
    ("contended", 3),
    ("uncontended", 4),
    ("serialized", 5),
    ("sequential", 5),
    ("private", 6),
    ("all", 7),
    ("thread", 8),
    ("pteam", 9),
    ("cgroup", 10),
    ("default_mem_fb", 11),
    ("null_fb", 12),
    ("abort_fb", 13),
    ("allocator_fb", 14),
    ("environment", 15),
    ("nearest", 16),
    ("blocked", 17),
    ("interleaved", 18),
];

/// What happens to a request that an allocator cannot meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    DefaultMemory,
    Null,
    Abort,
    Allocator,
}

/// How memory is laid out over NUMA nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    Environment,
    Nearest,
    Blocked,
    Interleaved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits {
    pub alignment: usize,
    pub pool_size: Option<usize>,
    /// What each block takes from the pool besides the bytes that were asked for.
    pub pool_overhead: usize,
    pub fallback: Fallback,
    /// Used under [`Fallback::Allocator`].
    pub fallback_allocator: usize,
    pub pinned: bool,
    pub partition: Partition,
}

impl Traits {
    pub const DEFAULT: Self = Self {
        alignment: 1,
        pool_size: None,
        pool_overhead: 0,
        fallback: Fallback::DefaultMemory,
        fallback_allocator: NULL,
        pinned: false,
        partition: Partition::Environment,
    };

    /// Decodes the keys and values of `omp_init_allocator`; `None` if anything is invalid.
    pub fn decode(space: usize, pairs: impl IntoIterator<Item = (i32, usize)>) -> Option<Self> {
        SPACES.iter().find(|&&(_, known)| known == space)?;
        let mut traits = Self::DEFAULT;
        for (key, value) in pairs {
            traits.set(key, value)?;
        }
        Some(traits)
    }

    /// As [`Traits::decode`] for LLVM's headers, whose releases number the spaces and some values
    /// differently. None of what they add changes ordinary memory, and libomp ignores it too.
    pub fn decode_leniently(pairs: impl IntoIterator<Item = (i32, usize)>) -> Option<Self> {
        const LIBOMPS_HEADER: usize = 32;
        let mut traits = Self {
            pool_overhead: LIBOMPS_HEADER,
            ..Self::DEFAULT
        };
        for (key, value) in pairs {
            if traits.set(key, value).is_none() && syntax::word_for(key, KEYS) == "alignment" {
                return None;
            }
        }
        Some(traits)
    }

    fn set(&mut self, key: i32, value: usize) -> Option<()> {
        match (syntax::word_for(key, KEYS), syntax::word_for(value, VALUES)) {
            // Every allocator is safe for, and reachable from, every thread.
            ("sync_hint", "default" | "contended" | "uncontended" | "serialized" | "private")
            | ("access", "default" | "all" | "cgroup" | "pteam" | "thread") => {}
            ("alignment", "default") => self.alignment = 1,
            ("alignment", _) if value.is_power_of_two() => self.alignment = value,
            ("pool_size", word) => self.pool_size = (word != "default").then_some(value),
            ("fallback", "default" | "default_mem_fb") => self.fallback = Fallback::DefaultMemory,
            ("fallback", "null_fb") => self.fallback = Fallback::Null,
            ("fallback", "abort_fb") => self.fallback = Fallback::Abort,
            ("fallback", "allocator_fb") => self.fallback = Fallback::Allocator,
            ("fb_data", "default") => self.fallback_allocator = NULL,
            ("fb_data", _) => self.fallback_allocator = value,
            ("pinned", "default" | "false") => self.pinned = false,
            ("pinned", "true") => self.pinned = true,
            ("partition", "default" | "environment") => self.partition = Partition::Environment,
            ("partition", "nearest") => self.partition = Partition::Nearest,
            ("partition", "blocked") => self.partition = Partition::Blocked,
            ("partition", "interleaved") => self.partition = Partition::Interleaved,
            _ => return None,
        }
        Some(())
    }
}

/// The default allocator that `OMP_ALLOCATOR` chooses.
pub(super) struct Choice {
    pub handle: usize,
    pub traits: Traits,
    pub name: String,
}

impl Choice {
    pub fn default_memory() -> Self {
        Self {
            handle: DEFAULT_MEMORY,
            traits: Traits::DEFAULT,
            name: syntax::word_for(DEFAULT_MEMORY, PREDEFINED).into(),
        }
    }
}

/// `allocator`, or `space[:key=value,...]`.
pub(super) fn parse(text: &str) -> Option<Choice> {
    // A space without traits stands for its predefined allocator.
    let space_alone = text
        .strip_suffix("_space")
        .map(|stem| format!("{stem}_alloc"));
    let space_alone = space_alone.filter(|_| syntax::word(text, SPACES).is_some());
    let text = space_alone.as_deref().unwrap_or(text);
    let (handle, traits) = match syntax::word(text, PREDEFINED) {
        Some(handle) => (handle, Traits::DEFAULT),
        None => {
            let (space, pairs) = split_optional(text, ':');
            let pairs = pairs.into_iter().flat_map(|pairs| pairs.split(','));
            let pairs: Vec<_> = pairs.map(parse_trait).collect::<Option<_>>()?;
            let traits = Traits::decode(syntax::word(space, SPACES)?, pairs)?;
            (FROM_ENVIRONMENT, traits)
        }
    };
    Some(Choice {
        handle,
        traits,
        name: text.split_whitespace().collect(),
    })
}

fn parse_trait(text: &str) -> Option<(i32, usize)> {
    let (key, value) = text.split_once('=')?;
    let value = match key.trim() {
        "alignment" | "pool_size" => syntax::number(value, 1..=usize::MAX),
        "fb_data" => syntax::word(value, PREDEFINED),
        _ => syntax::word(value, VALUES),
    };
    Some((syntax::word(key, KEYS)?, value?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variable_names_an_allocator_or_describes_one() {
        assert_eq!(parse("omp_cgroup_mem_alloc").unwrap().handle, 6);
        assert_eq!(parse("omp_large_cap_mem_space").unwrap().handle, 2);
        assert!(parse("omp_cgroup_mem_space").is_none());
        let text = "omp_low_lat_mem_space : alignment = 16, pool_size=12, fallback=null_fb, \
            pinned=true, partition=nearest, access=pteam, sync_hint=private";
        let choice = parse(text).unwrap();
        let expected = Traits {
            alignment: 16,
            pool_size: Some(12),
            pool_overhead: 0,
            fallback: Fallback::Null,
            fallback_allocator: NULL,
            pinned: true,
            partition: Partition::Nearest,
        };
        assert_eq!((choice.handle, choice.traits), (FROM_ENVIRONMENT, expected));
    }

    #[test]
    fn invalid_traits_are_refused() {
        for traits in ["", "alignment=24", "pinned=all", "access=7", "colour=true"] {
            assert!(parse(&format!("omp_default_mem_space:{traits}")).is_none());
        }
        assert!(parse("omp_default_mem_alloc:pinned=true").is_none());
        assert_eq!(Traits::decode(5, []), None);
        assert_eq!(Traits::decode(0, [(9, 0)]), None);
        assert_eq!(Traits::decode(0, [(2, 0)]), None);
    }
}
