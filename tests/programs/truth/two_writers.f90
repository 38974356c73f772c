! Two subroutines write one global, with a stop in a Fortran frame between them.
module tally
  integer(8), bind(c, name="TOTAL") :: total = 0
contains
  subroutine first() bind(c)
    total = 1 ! // FIRST
  end subroutine

  subroutine second() bind(c)
    total = 2 ! // SECOND
  end subroutine

  subroutine pause_here()
  end subroutine
end module

program two_writers
  use tally
  call pause_here() ! // START
  call first()
  call pause_here() ! // BETWEEN
  call second()
  call pause_here() ! // END
end program
