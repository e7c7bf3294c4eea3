// MPI calls as fast as one rank can make them, so that what a tracer adds is not lost in a network's noise.
// usage: mpi_storm messages|allreduce ROUNDS   prints the mean cost of a call, once for each line on its standard input
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Each makes four calls.
static void messages(void) {
  double out = 0, in;
  MPI_Request requests[2];
  MPI_Irecv(&in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

static void allreduce(void) {
  double out = 0, in;
  for (int i = 0; i < 4; i++) MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  void (*const round)(void) = strcmp(argv[1], "messages") ? allreduce : messages;
  const int rounds = atoi(argv[2]);
  while (getchar() == '\n') {
    const double start = MPI_Wtime();
    for (int i = 0; i < rounds; i++) round();
    printf("ns_per_call %.1f\n", (MPI_Wtime() - start) * 1e9 / (4.0 * rounds));
    fflush(stdout);
  }
  return MPI_Finalize();
}
