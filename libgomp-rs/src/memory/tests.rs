use super::*;
use crate::settings::allocator::Partition;

fn pool(size: usize, fallback: Fallback, fallback_allocator: usize) -> usize {
    create(Traits {
        alignment: 256,
        pool_size: Some(size),
        fallback,
        fallback_allocator,
        ..Traits::DEFAULT
    })
}

#[test]
fn a_pool_holds_exactly_its_size_then_falls_back() {
    let last = pool(100, Fallback::Null, allocator::NULL);
    let first = pool(1000, Fallback::Allocator, last);
    // SAFETY: each block is freed once, before its allocator is destroyed.
    unsafe {
        let take = |size| allocate(Request::new(size, 1), first);
        let blocks = [take(1000), take(100)];
        assert!(blocks.iter().all(|p| !p.is_null() && p.addr() % 256 == 0));
        assert!(take(1).is_null());
        blocks.into_iter().for_each(|block| free(block));
        let again = take(1000);
        assert!(!again.is_null());
        free(again);
        destroy(first);
        destroy(last);
    }
}

#[test]
fn reallocation_keeps_the_bytes_and_reuses_the_pool() {
    let pooled = pool(1000, Fallback::Null, allocator::NULL);
    // SAFETY: only the latest address is used, within its size.
    unsafe {
        let mut memory = allocate(Request::new(8, 1), allocator::DEFAULT_MEMORY);
        memory.cast::<u64>().write(0xfeed);
        for (size, handle) in [(1 << 20, 0), (900, pooled), (1000, 0)] {
            memory = reallocate(memory, size, handle);
            assert_eq!(memory.cast::<u64>().read(), 0xfeed);
        }
        assert!(reallocate(memory, 1001, allocator::NULL).is_null());
        assert_eq!(memory.cast::<u64>().read(), 0xfeed);
        assert!(reallocate(memory, 0, allocator::NULL).is_null());
        assert_eq!(Allocator::from_handle(pooled).pool_used.load(Relaxed), 0);
        destroy(pooled);
    }
}

#[test]
fn every_source_gives_aligned_zeroed_memory() {
    use Partition::{Blocked, Environment, Interleaved, Nearest};
    for partition in [Environment, Nearest, Blocked, Interleaved] {
        for (pinned, alignment) in [(false, 1), (false, 8192), (true, 64)] {
            let handle = create(Traits {
                pinned,
                partition,
                ..Traits::DEFAULT
            });
            // SAFETY: the block is used within its size, and freed before its allocator.
            unsafe {
                let memory = allocate(Request::zeroed_array(3, 3000, alignment), handle);
                assert_eq!(memory.addr() % alignment, 0);
                let bytes = std::slice::from_raw_parts_mut(memory.cast::<u8>(), 9000);
                assert!(bytes.iter().all(|&byte| byte == 0));
                bytes.fill(0xff);
                free(memory);
                destroy(handle);
            }
        }
    }
}

#[test]
fn small_pinned_blocks_share_pages_and_come_back_zeroed() {
    let sizes = || (0..200).map(|index| 1 + index % 80);
    // SAFETY: each block is used within its size, and freed once.
    let use_blocks = || unsafe {
        let take = |size| allocate(Request::zeroed_array(size, 1, 1), allocator::PINNED_MEMORY);
        let blocks: Vec<_> = sizes().map(take).collect();
        for (block, size) in blocks.iter().zip(sizes()) {
            let bytes = std::slice::from_raw_parts_mut(block.cast::<u8>(), size);
            assert!(block.addr() % 16 == 0 && bytes.iter().all(|&byte| byte == 0));
            bytes.fill(0xff);
        }
        blocks.iter().for_each(|&block| free(block));
        std::collections::BTreeSet::from_iter(blocks.iter().map(|block| block.addr() / 4096))
    };
    let pages = use_blocks();
    assert!(pages.len() <= 7, "{} pages", pages.len());
    assert_eq!(use_blocks(), pages);
}

#[test]
fn impossible_requests_give_null() {
    for request in [
        Request::new(0, 8),
        Request::new(8, 24),
        Request::new(usize::MAX - 8, 1),
        Request::zeroed_array(1 << 40, 1 << 40, 1),
    ] {
        // SAFETY: the allocator is predefined.
        assert!(unsafe { allocate(request, allocator::DEFAULT_MEMORY) }.is_null());
    }
}

#[test]
fn a_fortran_scalar_is_recognised_once() {
    fortran::remember(0x1000);
    assert!(!fortran::forget(0x2000));
    assert!(fortran::forget(0x1000));
    assert!(!fortran::forget(0x1000));
}
