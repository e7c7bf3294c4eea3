// Another tool on MPI's profiling interface. Built with -DLIBRARY it is instead an MPI with an ABI of its own, and with
// -DPROGRAM a program of that one.
#include <stdio.h>

#if defined(LIBRARY)
int MPI_Init(int* argc, char*** argv) { return !argc || !argv; }
int PMPI_Comm_rank(const char* comm) { return puts(comm) < 0; }
int MPI_Barrier(const char* comm) { return PMPI_Comm_rank(comm); }
#elif defined(PROGRAM)
int MPI_Init(int* argc, char*** argv);
int MPI_Barrier(const char* comm);
int main(int argc, char** argv) { return MPI_Init(&argc, &argv) || MPI_Barrier("own world"); }
#else
#include <mpi.h>

static int inits, barriers;

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  inits++;
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Barrier(MPI_Comm comm) {
  barriers++;
  return PMPI_Barrier(comm);
}

int MPI_Finalize(void) {
  printf("the tool saw %d init and %d barriers\n", inits, barriers);
  return PMPI_Finalize();
}
#endif
