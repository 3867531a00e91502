//! Loops, the other worksharing constructs, and locks.

use c_tests::{Source, cases};

cases! { Source::new("programs/worksharing/constructs.c");
    each_thread_number_appears_once,
    no_thread_passes_a_barrier_early,
    threads_run_far_ahead_without_barriers,
    orphaned_constructs_work_with_and_without_a_team,
    a_nested_region_leaves_the_outer_loop_intact,
    critical_sections_and_atomics_exclude,
    locks_exclude,
    another_thread_may_unset_a_lock.threads(&[2]),
}

cases! { Source::new("programs/worksharing/cancellation_barrier.cc");
    barriers_in_a_called_function_still_hold
        .env("OMP_CANCELLATION", "true").ours_only().threads(&[2, 7, 64]),
    copyprivate_in_a_called_function_still_copies.env("OMP_CANCELLATION", "true").ours_only(),
    the_source_of_copyprivate_outlives_the_copies
        .env("OMP_CANCELLATION", "true").ours_only().threads(&[2, 7, 64]),
}

cases! { Source::new("programs/worksharing/loops.c");
    each_threads_chunks_rise,
    an_iteration_may_wait_for_all_others.threads(&[2, 7]),
    long_iterations_after_tiny_ones_get_a_thread_each.threads(&[2, 7]),
    the_last_chunk_is_its_threads_last,
    tiny_chunks_run_exactly_once,
    long_dynamic_chunks_start_in_order.threads(&[2, 7]),
    static_schedules_match_the_compilers,
    chunks_stay_whole,
    ordered_sections_may_be_skipped,
    a_turn_wakes_few_of_a_large_team.env("OMP_WAIT_POLICY", "passive").threads(&[64]).unrecorded(),
    a_doacross_wavefront_counts_paths.threads(&[1, 2, 7]),
}

// libgomp is left out where its own arithmetic overflows.
cases! { Source::new("programs/worksharing/edges.c");
    loops_end_at_the_limits.threads(&[1, 2, 7]),
    loops_start_at_the_limits.threads(&[1, 2, 7]),
    chunks_are_larger_than_the_loop.ours_only().threads(&[1, 2, 7]),
    bounds_in_the_wrong_order_give_no_iteration.threads(&[1, 2, 7]),
    loops_span_their_whole_type.ours_only().threads(&[1, 2, 7]),
    a_loop_of_the_most_iterations_is_handed_out_once,
}
