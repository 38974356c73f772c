! A large allocatable, and a million entries that each have allocatable components.
module data
  implicit none
  type entry
    integer :: key
    character(:), allocatable :: name
    real(8), allocatable :: values(:)
  end type
  real(4), allocatable :: field(:,:)
  type(entry), allocatable :: table(:)
end module

program main
  use data
  implicit none
  integer :: i
  integer(8) :: start, finish, rate
  if (command_argument_count() == 0) then
    allocate(field(8192,8192), source=1.0)
    field = field + 1 ! // FIELD
  else
    call system_clock(start, rate)
    allocate(table(1000000))
    do i = 1, size(table)
      table(i)%key = i
      table(i)%name = 'entry'
      allocate(table(i)%values(4), source=0d0)
    end do
    call system_clock(finish)
    print *, real(finish - start, 8) / rate
    flush(6)
    table(777777)%values(3) = 1 ! // TABLE
  end if
  print *, 'done' ! // END
end program
