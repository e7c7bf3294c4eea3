// MPI calls as fast as one rank can make them, so that what a tracer adds is not lost in a network's noise.
// usage: mpi_storm messages|allreduce wall|cpu ROUNDS
// For each line on its standard input it prints the mean cost of a call. `cpu` is that of all the process's threads,
// with what they have done since the last line.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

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
  const clockid_t clock = strcmp(argv[2], "cpu") ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
  const int rounds = atoi(argv[3]);
  double end = nanoseconds(clock);
  while (getchar() == '\n') {
    const double start = clock == CLOCK_MONOTONIC ? nanoseconds(clock) : end;
    for (int i = 0; i < rounds; i++) round();
    end = nanoseconds(clock);
    printf("ns_per_call %.1f\n", (end - start) / (4.0 * rounds));
    fflush(stdout);
  }
  return MPI_Finalize();
}
