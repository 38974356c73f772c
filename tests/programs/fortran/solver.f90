! Routines with every kind of array argument.
module solver
  implicit none
  integer :: calls = 0
contains
  subroutine pause_here()
    calls = calls + 0
  end subroutine

  subroutine relax(n, m, ex, sh, sz, k, name, absent)
    integer, intent(in) :: n, m
    real(8) :: ex(0:n-1,m), sh(:,:), sz(n,*)
    integer :: k
    character(*) :: name
    real(8), optional :: absent(:)
    real(8) :: tmp(n)
    tmp = 0
    ex(2,3) = 23 ! // BEFORE
    sh(1,2) = 12; sz(3,2) = 32; k = 9; tmp(2) = 2; name(1:1) = 'J'
    if (present(absent)) absent = tmp(k) ! // AFTER
  end subroutine

  ! It is meant to change only the inner points.
  subroutine smooth(x, last)
    real(8) :: x(0:,:)
    integer, intent(in) :: last
    x(1:last,:) = x(1:last,:) + 1
  end subroutine

  subroutine scale(n, y, by)
    integer, intent(in) :: n
    real(8) :: y(n)
    real(8), intent(in) :: by
    y = y / by
  end subroutine
end module

program main
  use solver
  implicit none
  real(8), allocatable :: p(:,:), q(:,:), r(:,:)
  integer :: k = 0
  character(7) :: word = 'hello'
  allocate(p(4,5), q(4,5), r(4,5), source=0d0)
  call relax(4, 5, p, q(2:4:2,:), r, k, word) ! // START
  call smooth(q(:,1:5:2), 2)
  call smooth(q(:,1:5:2), 3)
  call scale(20, p, 0d0)
  print *, p(1,1), q(1,1), r(1,1), k, word ! // END
end program
