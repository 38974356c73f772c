! One array with declared lower bounds.
module grid
  real :: halo(-2:2,0:3) = 0
end module

program main
  use grid
  halo(-2,3) = 1 ! // BEFORE
  print *, halo(-2,3) ! // AFTER
end program
