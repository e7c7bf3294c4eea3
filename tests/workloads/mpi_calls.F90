! MPI calls through each of Fortran's three interfaces, on two ranks. Each rank writes its counts to counts.RANK.
! Build it with -DHEADER, -DMODULE or -DF08.
program mpi_calls
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: half
  type(MPI_Request) :: requests(2)
#else
#if defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: half, requests(2)
#endif
  integer :: rank, error, provided, step, counts, out(100), in(100)
  character(16) :: name

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (name, '(a, i0)') 'counts.', rank
  open (newunit=counts, file=name)
  call count('MPI_Init_thread', 0)
  out = rank
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, half, error)
  call count('MPI_Comm_split', 0)
  do step = 1, 3
    call MPI_Irecv(in, 100, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, half, requests(1), error)
    call count('MPI_Irecv', 0)
    call MPI_Isend(out, step, MPI_INTEGER, rank, 5, half, requests(2), error)
    call count('MPI_Isend', step)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call count('MPI_Waitall', step)
    if (in(step) /= 1 - rank) error stop
    call MPI_Allreduce(out, in, 7, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call count('MPI_Allreduce', 7)
    call MPI_Allreduce(out, in, 8, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call count('MPI_Allreduce', 8)
  end do
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 9, MPI_INTEGER, half, error)
  call count('MPI_Allgather', 9)
  call MPI_Finalize(error)
  call count('MPI_Finalize', 0)

contains

  subroutine count(function, integers)
    character(*), intent(in) :: function
    integer, intent(in) :: integers
    write (counts, '(a, 1x, i0)') function, 4*integers
  end subroutine
end program
