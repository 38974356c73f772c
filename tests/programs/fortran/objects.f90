! Abstract types, inheritance, and routines whose lists of arguments are continued.
module shapes
  implicit none
  type, abstract :: anything
  end type
  type, extends(anything) :: tagged
    integer :: id = 0
  end type
  type, extends(tagged) :: disc
    real(8) :: radius = 0
  end type
  type :: drawing
    class(anything), allocatable :: top
    class(tagged), allocatable :: rest(:)
  end type
  type(drawing), allocatable :: page
  type(disc) :: plain(3)
  real(8) :: work(30) = 0
contains
  subroutine fill(low, high, &
                  rows, &
                  source, &
                  field)
    integer :: low, high, rows
    real(8) :: source(low-1:high+1,rows), field(low-1:high+1,0:rows-1)
    field(low:high,:) = source(low:high,:)
  end subroutine

  subroutine shift(low, &
                   line, plane)
    integer :: low
    real(8) :: line(low:), plane(low+1:,low:)
    line(low) = line(low) + 1
    plane(low+2,low+1) = 9
  end subroutine

  subroutine alias(low, used, unused)
    integer :: low
    real(8) :: used(low:), unused(low+5:)
    used(low) = 3 ! // ALIASED
  end subroutine
end module

program main
  use shapes
  implicit none
  real(8), allocatable :: a(:,:), b(:,:)
  integer :: n, calls, spare
  common /totals/ calls
  common spare
  n = 10
  allocate(page)
  allocate(disc :: page%top, page%rest(2))
  allocate(a(6,3), b(6,3), source=0d0)
  a = 1 ! // BEFORE
  select type (it => page%top)
  type is (disc)
    it%radius = 2
  end select
  page%rest(2)%id = 7
  plain(2)%id = 5; work(10) = 1; work(15) = 2; calls = 1; spare = 4
  call fill(1, 4, 3, a, b) ! // AFTER
  call shift(-2, work(30:1:-2), a(2:6:2,:))
  deallocate(page%top) ! // RETYPE
  allocate(tagged :: page%top)
  call alias(1, work, work)
  print *, b(2,2) ! // END
end program
