! The calls with which a Fortran program talks to the gomp-rs profiler. Compile this file with the
! program, before the files that use it. gomp_profiler.h says what each call does.
!
! Each call looks for the runtime once, by dlsym, and does nothing if it is absent. So a program
! that uses them links and runs on stock libgomp too. All are thread-safe. With a glibc older than
! 2.34, link with -ldl. Trailing blanks are no part of a path or a name.
module gomp_profiler
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: set_profiled_filename, instr_set, instr_profile_all_write
  public :: set_sequential_start, set_sequential_end, set_parallel_start, set_parallel_end
  public :: get_event_id, instr_event_start, instr_event_end, set_task_id, set_parent_id

  interface set_task_id
    module procedure set_task_id_4, set_task_id_8
  end interface
  interface set_parent_id
    module procedure set_parent_id_4, set_parent_id_8
  end interface

  interface
    type(c_funptr) function dlsym(handle, symbol) bind(c)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: symbol(*)
    end function
    type(c_ptr) function dlerror() bind(c)
      import
    end function
  end interface

  abstract interface
    subroutine takes_nothing() bind(c)
    end subroutine
    subroutine takes_int(number) bind(c)
      import
      integer(c_int), value :: number
    end subroutine
    subroutine takes_id(id) bind(c)
      import
      integer(c_int64_t), value :: id
    end subroutine
    subroutine takes_text(text) bind(c)
      import
      character(kind=c_char), intent(in) :: text(*)
    end subroutine
    integer(c_int) function maps_text(text) bind(c)
      import
      character(kind=c_char), intent(in) :: text(*)
    end function
  end interface

  ! Each call caches an address, or one of these. Threads that race store the same value.
  integer(c_intptr_t), parameter :: unsought = 0, absent = 1

contains

  subroutine set_profiled_filename(path)
    character(len=*), intent(in) :: path
    integer(c_intptr_t), save :: cache = unsought
    type(c_funptr) :: address
    procedure(takes_text), pointer :: target
    if (.not. find(cache, "set_profiled_filename", address)) return
    call c_f_procpointer(address, target)
    call target(trim(path)//c_null_char)
  end subroutine

  subroutine set_sequential_start()
    integer(c_intptr_t), save :: cache = unsought
    call forward(cache, "set_sequential_start")
  end subroutine

  subroutine set_sequential_end()
    integer(c_intptr_t), save :: cache = unsought
    call forward(cache, "set_sequential_end")
  end subroutine

  subroutine set_parallel_start()
    integer(c_intptr_t), save :: cache = unsought
    call forward(cache, "set_parallel_start")
  end subroutine

  subroutine set_parallel_end()
    integer(c_intptr_t), save :: cache = unsought
    call forward(cache, "set_parallel_end")
  end subroutine

  integer function get_event_id(name)
    character(len=*), intent(in) :: name
    integer(c_intptr_t), save :: cache = unsought
    type(c_funptr) :: address
    procedure(maps_text), pointer :: target
    get_event_id = 0
    if (.not. find(cache, "get_event_id", address)) return
    call c_f_procpointer(address, target)
    get_event_id = target(trim(name)//c_null_char)
  end function

  subroutine instr_event_start(id)
    integer, intent(in) :: id
    integer(c_intptr_t), save :: cache = unsought
    call forward_int(cache, "instr_event_start", int(id, c_int))
  end subroutine

  subroutine instr_event_end(id)
    integer, intent(in) :: id
    integer(c_intptr_t), save :: cache = unsought
    call forward_int(cache, "instr_event_end", int(id, c_int))
  end subroutine

  subroutine instr_set(on)
    logical, intent(in) :: on
    integer(c_intptr_t), save :: cache = unsought
    call forward_int(cache, "instr_set", merge(1_c_int, 0_c_int, on))
  end subroutine

  subroutine instr_profile_all_write()
    integer(c_intptr_t), save :: cache = unsought
    call forward(cache, "instr_profile_all_write")
  end subroutine

  subroutine set_task_id_8(id)
    integer(c_int64_t), intent(in) :: id
    integer(c_intptr_t), save :: cache = unsought
    call forward_id(cache, "set_task_id", id)
  end subroutine

  subroutine set_task_id_4(id)
    integer(c_int32_t), intent(in) :: id
    call set_task_id_8(int(id, c_int64_t))
  end subroutine

  subroutine set_parent_id_8(id)
    integer(c_int64_t), intent(in) :: id
    integer(c_intptr_t), save :: cache = unsought
    call forward_id(cache, "set_parent_id", id)
  end subroutine

  subroutine set_parent_id_4(id)
    integer(c_int32_t), intent(in) :: id
    call set_parent_id_8(int(id, c_int64_t))
  end subroutine

  subroutine forward(cache, name)
    integer(c_intptr_t), intent(inout) :: cache
    character(len=*), intent(in) :: name
    type(c_funptr) :: address
    procedure(takes_nothing), pointer :: target
    if (.not. find(cache, name, address)) return
    call c_f_procpointer(address, target)
    call target()
  end subroutine

  subroutine forward_int(cache, name, number)
    integer(c_intptr_t), intent(inout) :: cache
    character(len=*), intent(in) :: name
    integer(c_int), intent(in) :: number
    type(c_funptr) :: address
    procedure(takes_int), pointer :: target
    if (.not. find(cache, name, address)) return
    call c_f_procpointer(address, target)
    call target(number)
  end subroutine

  subroutine forward_id(cache, name, id)
    integer(c_intptr_t), intent(inout) :: cache
    character(len=*), intent(in) :: name
    integer(c_int64_t), intent(in) :: id
    type(c_funptr) :: address
    procedure(takes_id), pointer :: target
    if (.not. find(cache, name, address)) return
    call c_f_procpointer(address, target)
    call target(id)
  end subroutine

  ! Gives the address of the runtime's call `name`, and says whether there is one.
  logical function find(cache, name, address)
    integer(c_intptr_t), intent(inout) :: cache
    character(len=*), intent(in) :: name
    type(c_funptr), intent(out) :: address
    integer(c_intptr_t) :: found
    type(c_ptr) :: error
    !$omp atomic read
    found = cache
    if (found == unsought) then
      ! The null handle is RTLD_DEFAULT.
      found = transfer(dlsym(c_null_ptr, "gomp_rs_"//name//c_null_char), found)
      if (found == 0) then
        error = dlerror() ! The program must not take our error for its own.
        found = absent
      end if
      !$omp atomic write
      cache = found
    end if
    address = transfer(found, address)
    find = found /= absent
  end function
end module
