! Solves a system with LAPACK, in the corner of a larger matrix, and prints the factors.
program factor
  implicit none
  integer, parameter :: n = 70, room = 75
  real(8), allocatable :: matrix(:,:), right(:)
  integer :: pivots(n), info, i, j
  allocate(matrix(0:room-1,room), right(n), source=1d0)
  do j = 1, n
    do i = 1, n
      matrix(i-1,j) = sin(real(i * j + j, 8))
    end do
  end do
  pivots = 0; info = -1
  call dgesv(n, 1, matrix, room, pivots, right, n, info) ! // SOLVE
  do j = 1, n ! // SOLVED
    print '(a,i0,a,i0)', 'pivots(', j, ') ', pivots(j)
    print '(a,i0,a,es25.17)', 'right(', j, ') ', right(j)
    print '(a,i0,a,i0,a,es25.17)', ('matrix(', i, ',', j, ') ', matrix(i,j), i = 0, n - 1)
  end do
  flush(6)
end program ! // END
