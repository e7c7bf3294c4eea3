//! MPI calls, recorded from real ranks under Open MPI and MPICH.
