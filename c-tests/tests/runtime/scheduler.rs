//! The rules that both schedulers keep, and what tells them apart.

use c_tests::{Program, Runtime, Source, cases};

fn rules() -> Source {
    Source::new("programs/scheduler/rules.c")
}

fn cutoff() -> Source {
    Source::new("programs/scheduler/cutoff.c")
}

mod every_task_has_a_frame {
    use super::*;

    cases! { rules();
        every_task_has_its_own_control_variables,
        nest_locks_belong_to_the_task.threads(&[1, 2, 7]),
        every_task_has_its_own_final_flag_and_taskgroup,
        taskwait_in_place_ignores_the_creators_children,
    }
}

mod a_waiter_reaches_its_tasks_and_no_others {
    use super::*;

    cases! { rules();
        a_waiter_runs_only_descendants,
        a_waiter_leaves_siblings_on_its_own_queue,
        a_waiter_reaches_its_child_behind_a_stranger.ours_only().threads(&[2]),
        a_taskgroup_wakes_for_tasks_on_another_thread.ours_only().threads(&[2]),
        a_taskwait_runs_the_grandchildren_that_a_child_waits_for
            .ours_only().except(Runtime::Global).threads(&[2]),
        a_waiter_reaches_tasks_that_overflowed.threads(&[1, 2]),
    }
}

mod a_lock_holder_is_careful {
    use super::*;

    cases! { rules();
        tasks_made_under_a_lock_may_take_it,
        tasks_made_in_a_critical_section_may_enter_it,
        a_lock_holder_defers_once_the_team_has_room_again.threads(&[4]),
        a_lock_holder_waits_without_running_grandchildren,
        a_task_made_under_a_lock_waits_without_running_grandchildren.threads(&[2]),
    }
}

mod unready_tasks_are_never_cut_off {
    use super::*;

    cases! { rules();
        detached_tasks_are_never_cut_off.ours_only(),
        a_producer_of_unready_tasks_never_waits.ours_only(),
    }
}

mod taskloops {
    use super::*;

    cases! { rules();
        taskloop_pieces_are_children_with_saved_data,
        taskloop_pieces_are_not_each_others_children,
    }
}

mod yields_and_priorities {
    use super::*;

    cases! { rules();
        taskyield_lets_a_polling_task_progress.ours_only().except(Runtime::Global),
        a_waiter_runs_only_descendants.env("OMP_MAX_TASK_PRIORITY", "3").ours_only(),
        a_waiter_reaches_tasks_that_overflowed
            .env("OMP_MAX_TASK_PRIORITY", "3").ours_only().threads(&[1, 2]),
    }
}

cases! { cutoff();
    the_cutoff_is_64_tasks_a_thread,
    a_taskwait_leaves_the_children_of_children_that_have_ended,
    a_taskyield_runs_nothing_at_first,
    a_recursion_of_regions_fits_the_stack.threads(&[1, 2]),
    a_recursion_over_a_long_list_fits_the_stack.ours_only().threads(&[1, 2]).unrecorded(),
    first_tasks_may_spin_on_a_later_flag,
    first_tasks_of_a_task_may_spin_on_a_later_flag,
    long_tasks_spread_after_a_burst_of_tiny_ones.threads(&[8]),
    a_producer_of_long_tasks_feeds_the_team.threads(&[8]),
    workers_have_the_default_stack_of_a_pthread.threads(&[3]),
}

#[test]
fn a_long_list_fits_small_and_unlimited_stacks() {
    let case = "a_recursion_over_a_long_list_fits_the_stack";
    let program = cutoff().build();
    let small = program.on(Runtime::Steal).env("OMP_STACKSIZE", "128K");
    small.threads(2).arg(case).run().assert_clean();

    let script = r#"ulimit -s "$(ulimit -H -s)" && exec "$@""#;
    let shell = Program::at("sh").on(Runtime::Steal).threads(1);
    let unlimited = shell.args(["-c", script, "sh"]).arg(program.path());
    let outcome = unlimited.arg(case).run();
    assert!(outcome.assert_clean().peak_rss_bytes < 64 << 20);
}

mod every_task_is_deferred {
    use super::*;

    cases! { Source::new("programs/scheduler/deferral.c");
        tasks_made_under_a_mutex_may_take_it,
        a_task_keeps_its_threadprivate_value_over_a_creation,
        a_search_in_breadth_brings_on_no_cutoff.threads(&[1, 2, 7]),
        a_chain_of_large_frames_never_nests,
        data_of_every_size_arrives_whole,
        an_idle_thread_takes_tasks_from_a_blocked_creator.threads(&[2, 7]),
        an_idle_thread_takes_tasks_from_a_creator_in_a_nested_region.threads(&[2, 7]),
        a_stolen_task_keeps_its_creators_variables_and_group.threads(&[2, 7]),
        pieces_of_a_small_taskloop_may_wait_for_each_other.threads(&[3]),
        a_large_taskloop_brings_on_no_cutoff.except(Runtime::Global).threads(&[1, 2]),
        a_task_may_catch_a_jump_out_of_an_undeferred_child.ours_only().threads(&[1, 2, 7]),
        an_undeferred_task_may_catch_a_jump_out_of_its_childs_region.ours_only().threads(&[1, 2, 7]),
        a_taskgroup_ends_after_a_jump_out_of_an_undeferred_task.ours_only().threads(&[1, 2, 7]),
        a_task_may_catch_a_jump_out_of_its_own_region.ours_only().threads(&[1, 2, 7]),
    }
}

mod a_wait_runs_no_bystander {
    use super::*;

    cases! { Source::new("programs/scheduler/bystanders.c");
        a_taskwait_under_a_mutex_leaves_grandchildren.threads(&[2]),
        a_taskwait_leaves_grandchildren_while_an_event_is_due.threads(&[2]),
        a_producer_may_hold_a_mutex_over_each_batch.threads(&[1, 2, 7]),
        a_blocked_taskgroup_runs_an_earlier_child.threads(&[2]),
        a_wait_for_dependences_runs_a_child_that_has_none.threads(&[2]),
        a_taskgroup_leaves_earlier_children.except(Runtime::Global).threads(&[2]),
        a_wait_for_an_event_leaves_siblings.except(Runtime::Global),
        a_producer_far_ahead_leaves_an_independent_child,
        a_producer_far_ahead_leaves_a_gate_that_waits_for_it.threads(&[1]),
        a_producer_far_ahead_may_hold_a_mutex_that_its_tasks_take,
        a_forked_child_runs_its_queued_tasks.threads(&[2, 7]).unrecorded(),
    }

    #[test]
    fn a_forked_child_says_that_it_has_lost_a_running_task() {
        let program = Source::new("programs/scheduler/bystanders.c").build();
        for runtime in Runtime::OURS {
            let run = program.on(runtime).threads(2);
            let outcome = run.arg("a_forked_child_waits_for_no_lost_thread").run();
            assert!(outcome.status.success(), "{outcome}");
            assert_eq!(
                outcome.stderr.matches("forked child").count(),
                1,
                "{outcome}"
            );
        }
    }
}

#[test]
fn no_level_of_a_recursion_takes_more_stack_than_on_libgomp() {
    let program = Source::new("programs/scheduler/levels.cc").build();
    for threads in [1, 2] {
        let on = |runtime| program.on(runtime).threads(threads).arg("stack_per_level");
        let theirs = on(Runtime::Libgomp).run();
        let recorded = on(Runtime::Steal).record().outcome;
        for ours in [
            on(Runtime::Steal).run(),
            on(Runtime::Global).run(),
            recorded,
        ] {
            assert_eq!(ours.assert_clean().stdout.lines().count(), 26);
            for (kind, _) in ours.stdout.lines().filter_map(|line| line.split_once(' ')) {
                assert!(
                    ours.number(kind) <= theirs.number(kind),
                    "{kind}: {ours}\n{theirs}"
                );
            }
        }
    }
}

mod within_64_mib {
    use super::*;

    macro_rules! bounded {
        ($($name:ident $(.$method:ident($($argument:expr),*))*,)*) => {
            cases! { Source::new("programs/scheduler/bounded.c");
                $($name.ours_only().unrecorded().threads(&[2]).within_mib(64)
                    $(.$method($($argument),*))*,)*
            }
        };
    }

    bounded! {
        a_producer_of_100_million,
        ten_million_on_distinct_addresses,
        ten_million_in_one_inout_chain,
        two_million_readers_of_one_address,
        ten_million_that_each_make_the_next,
        ten_million_that_outlive_undeferred_parents,
        a_producer_of_ten_million_in_a_task.threads(&[1, 2]),
        two_million_in_one_chain_on_one_thread.threads(&[1]),
        a_waiter_beside_a_chain_of_two_million,
        a_taskloop_of_ten_million_pieces,
        a_million_taskloops_with_no_group.threads(&[1, 2]),
        five_thousand_nested_regions_with_a_task,
        every_thread_produces.threads(&[64]),
        every_thread_produces_a_chain.threads(&[64]),
        a_million_loops_without_a_barrier.except(Runtime::Global),
    }
}
