// MPI programs that try the recorder's edges, on two ranks. It needs no GPU.
// usage: mpi_cases threads | tags | window | hang | abort | truncate | jump | many | gpu | plugin LIBRARY
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../fakes/fake.h"

#define WORLD MPI_COMM_WORLD
enum { THREADS = 3, ROUNDS = 200, TAGS = 140000 };
static int rank, other;

static void exchange(int bytes, int tag, MPI_Comm comm, int peer) {
  char out[256] = {0}, in[256];
  MPI_Request requests[2];
  MPI_Irecv(in, sizeof in, MPI_CHAR, MPI_ANY_SOURCE, tag, comm, &requests[0]);
  MPI_Isend(out, bytes, MPI_CHAR, peer, tag, comm, &requests[1]);
  MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

static void* exchange_often(void* tag) {
  for (int i = 0; i < ROUNDS; i++) exchange(i, (intptr_t)tag, WORLD, other);
  return NULL;
}

static void threads(void) {
  pthread_t all[THREADS];
  for (intptr_t i = 0; i < THREADS; i++) pthread_create(&all[i], NULL, exchange_often, (void*)i);
  for (int i = 0; i < THREADS; i++) pthread_join(all[i], NULL);
}

static void call(const char* library, const char* function, int argument) {
  void* found = dlsym(dlopen(library, RTLD_NOW), function);
  if (!found) exit(2);
  ((int (*)(int))found)(argument);
}

// Rank 0 opens its window one round before rank 1.
static void window(void) {
  call("libcuda.so.1", "cuInit", 0);
  for (int i = 0; i < 4; i++) {
    if (i == 1 + rank) call("libcuda.so.1", "fake_happen", PROFILER_START);
    exchange(i, 0, WORLD, other);
    MPI_Barrier(WORLD);
  }
}

// Rank 0 is in an all-reduce that rank 1 skips, for a message that never comes.
static void hang(void) {
  int value = 0;
  MPI_Request request;
  exchange(1, 0, WORLD, other);
  MPI_Barrier(WORLD);
  if (rank == 0) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
  MPI_Irecv(&value, 1, MPI_INT, other, 0, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void truncate_one(void) {
  char bytes[8] = {0};
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 0) MPI_Send(bytes, 8, MPI_CHAR, other, 0, WORLD);
  if (rank == 1 && MPI_Recv(bytes, 4, MPI_CHAR, other, 0, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS) exit(3);
  exchange(9, 0, WORLD, other);
}

static jmp_buf after_error;

static void jump_out(MPI_Comm* comm, int* error, ...) { longjmp(after_error, comm && error); }

// The error handler does not return, as one that throws an exception.
static void jump(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(jump_out, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  if (!setjmp(after_error)) MPI_Send(&rank, -1, MPI_INT, other, 0, WORLD), exit(3);
  exchange(9, 0, WORLD, other);
}

// More requests at once than the recorder has room for on its stack.
static void many(void) {
  static char out[ROUNDS], in[ROUNDS][ROUNDS];
  MPI_Request requests[2 * ROUNDS];
  MPI_Status* volatile ignored = MPI_STATUSES_IGNORE;
  for (int i = 0; i < ROUNDS; i++) {
    MPI_Irecv(in[i], ROUNDS, MPI_CHAR, i % 3 ? other : MPI_ANY_SOURCE, 0, WORLD, &requests[ROUNDS - 1 - i]);
    MPI_Isend(out, i, MPI_CHAR, other, 0, WORLD, &requests[ROUNDS + i]);
  }
  MPI_Waitall(2 * ROUNDS, requests, ignored);
}

// For the case `plugin`, in which this file is also a library.
int synchronize(int unused) { return unused + MPI_Barrier(WORLD); }

int main(int argc, char** argv) {
  int provided;
  const char* name = argv[1];
  MPI_Init_thread(&argc, &argv, strcmp(name, "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  other = 1 - rank;
  if (!strcmp(name, "threads")) threads();
  if (!strcmp(name, "window")) window();
  if (!strcmp(name, "hang")) hang();
  if (!strcmp(name, "truncate")) truncate_one();
  if (!strcmp(name, "jump")) jump();
  if (!strcmp(name, "many")) many();
  if (!strcmp(name, "plugin")) call(argv[2], "synchronize", 0);
  for (int tag = 0; !strcmp(name, "tags") && tag < TAGS; tag++) exchange(0, tag, MPI_COMM_SELF, 0);
  MPI_Barrier(WORLD);
  if (!strcmp(name, "gpu") && rank == 1) call("libcuda.so.1", "cuInit", 0);
  if (!strcmp(name, "abort") && rank == 1) MPI_Abort(WORLD, 7);
  MPI_Barrier(WORLD);
  return MPI_Finalize();
}
