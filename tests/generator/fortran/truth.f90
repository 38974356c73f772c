! Lets a generated program write down the path, address and bytes of each of its values.
module truth
  use iso_c_binding
  implicit none
  private
  public :: begin_stop, end_stop, note, s, stop_here
  integer :: unit
contains
  subroutine stop_here() bind(c)
  end subroutine

  subroutine begin_stop()
    character(4096) :: path
    call get_command_argument(1, path)
    open(newunit=unit, file=path, position='append')
    write(unit, '(a)') 'stop'
  end subroutine

  subroutine end_stop()
    close(unit)
  end subroutine

  function s(number)
    integer, intent(in) :: number
    character(12) :: s
    write(s, '(i0)') number
  end function

  subroutine note(path, address, bits)
    character(*), intent(in) :: path
    integer(c_intptr_t), value :: address
    integer, value :: bits
    integer(c_int8_t), pointer :: bytes(:)
    call c_f_pointer(transfer(address, c_null_ptr), bytes, [bits / 8])
    write(unit, '(a,"|",i0,"|",*(z2.2))') path, address, bytes
  end subroutine
end module
