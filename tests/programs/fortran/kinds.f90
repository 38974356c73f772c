! One of each kind of variable, each changed between two marks.
module grid
  implicit none
  type particle
    real(8) :: pos(3) = 0
    integer :: id = 0
    character(8) :: tag = 'none'
    real, allocatable :: hist(:)
    character(:), allocatable :: note
    integer, allocatable :: charge
  end type
  type link
    integer :: val = 0
    type(link), pointer :: next => null()
  end type
  type tree
    integer :: val = 0
    type(tree), allocatable :: kids(:)
  end type
  type figure
    integer :: id = 0
  end type
  type, extends(figure) :: circle
    real :: radius = 0
  end type
  integer :: steps = 0, v(5) = 0
  real :: a(3,4) = 0, halo(-2:2,0:3) = 0
  real(8) :: big(100,50) = 0, square(6,6) = 0
  real(8), allocatable :: u(:,:), grows(:)
  real(8), allocatable, target :: t(:)
  real(8), pointer :: view(:) => null(), only_view(:,:) => null()
  integer, allocatable :: late(:), gone(:), total
  complex :: z = (1,2)
  complex(8) :: zs(20) = 0
  logical :: done = .false., flags(0:2) = .false.
  character(12) :: title = 'draft'
  character(4) :: words(3) = 'ab'
  character(60) :: line = ''
  character(:), allocatable :: msg
  type(particle) :: ps(3)
  type(particle), allocatable :: dyn(:)
  type(link), pointer :: head => null()
  type(tree) :: root
  class(figure), allocatable :: one, many(:)
contains
  ! Nothing but the section is left to lead to these elements.
  subroutine lose_owner()
    real(8), pointer :: whole(:,:)
    allocate(whole(6,40))
    whole = 0
    only_view => whole(5:1:-2, 2:40:2)
  end subroutine
end module

module other
  integer :: steps = 0, time = 0
end module

program main
  use grid
  use other, only: ticks => steps, time
  implicit none
  integer :: ci, own(4), i
  real :: cr(3)
  real, allocatable :: work(:)
  type(link), pointer :: last
  common /blk/ ci, cr
  allocate(u(0:9,5), t(10), ps(2)%hist(4), ps(2)%charge, dyn(3), work(6), gone(2), total)
  allocate(dyn(3)%hist(-1:1), root%kids(2), head)
  allocate(circle :: one, many(2))
  last => head
  do i = 1, 100
    allocate(last%next)
    last => last%next
  end do
  nullify(last)
  u = 0; t = 0; ps(2)%hist = 0; dyn(3)%hist = 0; own = 0; work = 0; gone = 0; total = 0
  ps(2)%charge = 0; ps(2)%note = 'cold'; msg = 'hello'; grows = [1, 2, 3]; ci = 0; cr = 0
  line = repeat('x', 55)
  view => t(2:10:2)
  call lose_owner()
  steps = 1 ! // VALUES
  ticks = 7; time = 8; v(1) = 11; v(4:5) = 55; a(2,3) = 23; halo(-2,0) = 1; halo(0,3) = 2
  u(3,2) = 32; view(2) = 4; only_view(1,2) = 12; total = 6
  z = (3,2); done = .true.; flags(0) = .true.; title = 'final'; words(2) = 'cd'; msg(1:1) = 'j'
  line(50:51) = 'ab'
  ps(2)%pos(3) = 9; ps(1)%tag = 'first'; ps(2)%hist(4) = 4; ps(2)%note(1:1) = 'b'
  ps(2)%charge = -1; dyn(3)%id = 33; dyn(3)%hist(-1) = 5
  head%next%val = 2; root%val = 3
  select type (one)
  type is (circle)
    one%radius = 2.5
  end select
  many(2)%id = 22
  ci = 5; cr(2) = 2.5; own(1) = 1; work(6) = 6
  big(11:20,5:6) = 1 ! // PATTERNS
  u(4,:) = 4; u(5,:) = 5; u(9,5) = 0; u(9,5) = u(9,5) / u(9,5)
  only_view(3,:) = 3; zs = zs + (0,1)
  do i = 1, 6
    square(i:6,i) = 1
  end do
  allocate(late(0:2), source=7) ! // SHAPES
  grows = [grows, 4d0, 5d0, 6d0, 7d0]
  deallocate(gone)
  view => t(1:3)
  msg = 'hi'
  print *, own, work ! // END
end program
