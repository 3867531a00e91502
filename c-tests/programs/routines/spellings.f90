! Prints what the Fortran routines answer. Under -fdefault-integer-8 it calls their _8_ spellings.
program spellings
  use omp_lib
  implicit none
  integer, parameter :: numbers(*) = [3, 0, -1, huge(0), -huge(0), ishft(1, bit_size(0) / 2), 2]
  integer :: i

  do i = 1, size(numbers)
    call set_and_get(numbers(i))
  end do
  call omp_set_dynamic(.false.)
  call omp_set_nested(.true.)
  print *, omp_get_nested(), omp_get_supported_active_levels(), omp_get_thread_limit()
  print *, omp_get_cancellation(), omp_get_max_task_priority(), omp_get_num_procs()
  print *, omp_get_wtime() > 0, omp_get_wtick() > 0
  !$omp parallel num_threads(3)
  if (omp_get_thread_num() == 2) call show_position()
  !$omp end parallel
  call use_formats()
  call use_allocator()
  print *, omp_pause_resource(omp_pause_soft, 0_4), omp_pause_resource(omp_pause_soft, 9_4)
  print *, omp_pause_resource_all(omp_pause_hard)
  !$omp error at(execution) severity(warning) message("padded   ")
  if (command_argument_count() > 0) call omp_display_env(command_argument_count() > 1)

contains

  subroutine set_and_get(number)
    integer, intent(in) :: number
    integer(omp_sched_kind) :: kind
    integer :: chunk

    call omp_set_num_threads(number)
    call omp_set_dynamic(number > 0)
    call omp_set_max_active_levels(number)
    call omp_set_num_teams(number)
    call omp_set_teams_thread_limit(number)
    call omp_set_schedule(ibset(omp_sched_guided, 31), number)
    chunk = -1
    call omp_get_schedule(kind, chunk)
    print *, omp_get_max_threads(), omp_get_dynamic(), omp_get_max_active_levels()
    print *, omp_get_max_teams(), omp_get_teams_thread_limit(), kind, chunk
    print *, omp_get_ancestor_thread_num(number), omp_get_team_size(number)
    print *, omp_get_place_num_procs(number)
  end subroutine

  subroutine show_position()
    integer :: ids(2), places(8)

    print *, omp_get_num_threads(), omp_in_parallel(), omp_get_level(), omp_get_active_level()
    print *, omp_get_ancestor_thread_num(1), omp_get_team_size(1), omp_in_final()
    print *, omp_get_team_num(), omp_get_num_teams(), omp_get_proc_bind()
    ids = -7
    places = -7
    call omp_get_place_proc_ids(1, ids)
    call omp_get_partition_place_nums(places)
    print *, omp_get_num_places(), omp_get_place_num(), omp_get_partition_num_places(), ids, places
  end subroutine

  subroutine use_formats()
    character(len=3) :: short
    character(len=12) :: long
    character(len=0) :: empty

    call omp_set_affinity_format("n=%n  ")
    print *, omp_get_affinity_format(short), omp_get_affinity_format(long)
    print *, omp_get_affinity_format(empty), "<", short, "><", long, ">"
    print *, omp_capture_affinity(short, "%0.5N"), omp_capture_affinity(long, "")
    print *, omp_capture_affinity(empty, "%L"), "<", short, "><", long, ">"
    call omp_display_affinity("")
    call omp_display_affinity("level %L ")
  end subroutine

  subroutine use_allocator()
    integer(omp_allocator_handle_kind) :: allocator
    type(omp_alloctrait) :: traits(2)

    traits = [omp_alloctrait(omp_atk_alignment, 64), omp_alloctrait(omp_atk_alignment, 3)]
    print *, omp_init_allocator(omp_default_mem_space, 2, traits)
    allocator = omp_init_allocator(omp_default_mem_space, 1, traits)
    call omp_set_default_allocator(allocator)
    print *, allocator /= omp_null_allocator, omp_get_default_allocator() == allocator
    call omp_set_default_allocator(omp_const_mem_alloc)
    print *, omp_get_default_allocator()
    call omp_destroy_allocator(allocator)
  end subroutine
end program
