! Two kinds of real that are both 16 bytes long on x86-64.
module reals
  real(16) :: quad = 1, quads(20) = 1
  real(10) :: extended = 1
  complex(16) :: wave = (1, 2)
end module

program main
  use reals
  quad = 1000 ! // BEFORE
  quads = 1.0e6_16
  extended = 1000
  wave = (3, 4)
  print *, quad ! // AFTER
end program
