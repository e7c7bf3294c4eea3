// Makes each kind of MPI call on four ranks, and counts its own calls and their bytes. It needs no GPU.
// Each rank writes its counts to counts.RANK. Messages between two ranks differ in size, so that a wrong match shows.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// GCC takes MPICH's MPI_STATUSES_IGNORE for an array with no room.
#pragma GCC diagnostic ignored "-Wstringop-overflow"

enum { RANKS = 4, ROOM = 1 << 16 };
static int rank, left, right, out[ROOM], in[8][ROOM];
static FILE* counts;

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)
#define COUNT(ints, name) fprintf(counts, "%s %d\n", name, (int)((ints) * sizeof(int)))
#define CALL(ints, function, ...)                \
  do {                                           \
    CHECK(function(__VA_ARGS__) == MPI_SUCCESS); \
    COUNT(ints, #function);                      \
  } while (0)
// Only the last, which finds something, counts.
#define POLL(ints, flag, function, ...)                                 \
  do {                                                                  \
    for (flag = 0; !flag;) CHECK(function(__VA_ARGS__) == MPI_SUCCESS); \
    COUNT(ints, #function);                                             \
  } while (0)

static int ints_in(MPI_Status* status) {
  int count;
  MPI_Get_count(status, MPI_INT, &count);
  return count;
}

static void collectives(void) {
  int sizes[RANKS] = {1, 2, 3, 4}, places[RANKS] = {0, 64, 128, 192}, own[RANKS];
  MPI_Datatype ints[RANKS], triple;
  for (int i = 0; i < RANKS; i++) own[i] = rank + 1, ints[i] = MPI_INT;
  MPI_Type_vector(3, 1, 2, MPI_INT, &triple);
  MPI_Type_commit(&triple);
  // What means nothing on a rank is null there.
  const int is_root = rank == 1;
  const MPI_Datatype at_root = is_root ? MPI_INT : MPI_DATATYPE_NULL, elsewhere = is_root ? MPI_DATATYPE_NULL : MPI_INT;
  CALL(0, MPI_Barrier, WORLD);
  CALL(15, MPI_Bcast, in[0], 5, triple, 2, WORLD);
  CALL(6, MPI_Reduce, is_root ? MPI_IN_PLACE : out, in[0], 6, MPI_INT, MPI_MAX, 1, WORLD);
  CALL(7, MPI_Allreduce, MPI_IN_PLACE, in[0], 7, MPI_INT, MPI_MAX, WORLD);
  CALL(2, MPI_Scan, out, in[0], 2, MPI_INT, MPI_MAX, WORLD);
  CALL(3, MPI_Exscan, out, in[0], 3, MPI_INT, MPI_MAX, WORLD);
  CALL(8, MPI_Gather, is_root ? MPI_IN_PLACE : out, 8, elsewhere, in[0], 8, at_root, 1, WORLD);
  CALL(rank + 1, MPI_Gatherv, is_root ? MPI_IN_PLACE : out, rank + 1, elsewhere, in[0], is_root ? sizes : NULL, places,
       at_root, 1, WORLD);
  CALL(9, MPI_Scatter, out, 9, at_root, is_root ? MPI_IN_PLACE : in[0], 9, elsewhere, 1, WORLD);
  CALL(rank + 1, MPI_Scatterv, out, is_root ? sizes : NULL, places, at_root, is_root ? MPI_IN_PLACE : in[0], rank + 1,
       elsewhere, 1, WORLD);
  CALL(10, MPI_Allgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in[0], 10, MPI_INT, WORLD);
  CALL(rank + 1, MPI_Allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in[0], sizes, places, MPI_INT, WORLD);
  CALL(11 * RANKS, MPI_Alltoall, out, 11, MPI_INT, in[0], 11, MPI_INT, WORLD);
  CALL(10, MPI_Alltoallv, out, sizes, places, MPI_INT, in[0], own, places, MPI_INT, WORLD);
  CALL(10, MPI_Alltoallw, out, sizes, places, ints, in[0], own, places, ints, WORLD);
  CALL(rank + 1, MPI_Reduce_scatter, out, in[0], sizes, MPI_INT, MPI_MAX, WORLD);
  CALL(12, MPI_Reduce_scatter_block, out, in[0], 12, MPI_INT, MPI_MAX, WORLD);
  MPI_Request requests[3];
  CALL(13, MPI_Iallreduce, out, in[0], 13, MPI_INT, MPI_MAX, WORLD, &requests[0]);
  CALL(6, MPI_Ibcast, in[1], 2, triple, 3, WORLD, &requests[1]);
  CALL(0, MPI_Ibarrier, WORLD, &requests[2]);
  MPI_Type_free(&triple);
  for (int i = 2; i >= 0; i--) CALL(0, MPI_Wait, &requests[i], MPI_STATUS_IGNORE);
}

static void ring(void) {
  MPI_Request requests[8];
  MPI_Status statuses[8];
  MPI_Message message;
  int flag, index, indices[8];
  CALL(20 + 20, MPI_Sendrecv, out, 20, MPI_INT, right, 0, in[0], ROOM, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
  CALL(21 + 21, MPI_Sendrecv_replace, in[0], 21, MPI_INT, right, 0, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, statuses);
  CHECK(statuses->MPI_SOURCE == left && ints_in(statuses) == 21);
  CALL(0, MPI_Send, out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  CALL(0, MPI_Irecv, in[0], 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, requests);
  CALL(0, MPI_Wait, requests, MPI_STATUS_IGNORE);

  static char attached[4096];
  MPI_Buffer_attach(attached, sizeof attached);
  for (int i = 0; i < 4; i++) CALL(0, MPI_Irecv, in[i], ROOM, MPI_INT, left, 0, WORLD, &requests[i]);
  CALL(0, MPI_Barrier, WORLD);
  CALL(22, MPI_Rsend, out, 22, MPI_INT, right, 0, WORLD);
  CALL(23, MPI_Bsend, out, 23, MPI_INT, right, 0, WORLD);
  CALL(24, MPI_Ssend, out, 24, MPI_INT, right, 0, WORLD);
  CALL(ROOM, MPI_Send, out, ROOM, MPI_INT, right, 0, WORLD);
  POLL(ROOM, flag, MPI_Test, &requests[3], &flag, MPI_STATUS_IGNORE);
  POLL(24, flag, MPI_Testany, 2, &requests[2], &index, &flag, MPI_STATUS_IGNORE);
  CALL(23, MPI_Waitsome, 3, &requests[1], &flag, indices, MPI_STATUSES_IGNORE);
  POLL(22, flag, MPI_Testsome, 4, requests, &flag, indices, statuses);

  // Small sends are complete at once, and then share a handle.
  for (int i = 0; i < 4; i++) CALL(25 + i, MPI_Isend, out, 25 + i, MPI_INT, right, 1, WORLD, &requests[i]);
  CALL(0, MPI_Request_free, &requests[0]);
  CALL(0, MPI_Probe, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
  CALL(0, MPI_Mprobe, MPI_ANY_SOURCE, 1, WORLD, &message, MPI_STATUS_IGNORE);
  CALL(26, MPI_Recv, in[0], ROOM, MPI_INT, left, 1, WORLD, MPI_STATUS_IGNORE);
  CALL(25, MPI_Mrecv, in[0], ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
  POLL(0, flag, MPI_Improbe, left, 1, WORLD, &flag, &message, statuses);
  CALL(0, MPI_Imrecv, in[0], ROOM, MPI_INT, &message, &requests[0]);
  POLL(0, flag, MPI_Iprobe, left, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
  CALL(0, MPI_Irecv, in[1], ROOM, MPI_INT, left, 1, WORLD, &requests[4]);
  POLL(27 + 28, flag, MPI_Testall, 5, requests, &flag, MPI_STATUSES_IGNORE);

  CALL(0, MPI_Recv_init, in[0], ROOM, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[0]);
  CALL(0, MPI_Send_init, out, 29, MPI_INT, right, 2, WORLD, &requests[1]);
  for (int i = 0; i < 3; i++) {
    CALL(29, MPI_Startall, 2, requests);
    CALL(29, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
  }
  CALL(0, MPI_Wait, requests, statuses);
  for (int i = 0; i < 2; i++) CALL(0, MPI_Request_free, &requests[i]);
  CALL(0, MPI_Barrier, WORLD);
}

// Rank 0 posts wildcards among exact receives, and completes them in another order.
static void wildcards(void) {
  for (int round = 0; round < 5; round++) {
    const int first = 100 + 10 * round;
    MPI_Request requests[8];
    MPI_Status status;
    if (rank > 0) {
      for (int i = 0; i < (rank == 1 ? 4 : 2); i++) CALL(first + i, MPI_Send, out, first + i, MPI_INT, 0, 3, WORLD);
    } else {
      const int sources[8] = {MPI_ANY_SOURCE, 1, MPI_ANY_SOURCE, 1, MPI_ANY_SOURCE, MPI_ANY_SOURCE, MPI_ANY_SOURCE,
                              MPI_ANY_SOURCE};
      for (int i = 0; i < 8; i++)
        CALL(0, MPI_Irecv, in[i], ROOM, MPI_INT, sources[i], i % 3 ? 3 : MPI_ANY_TAG, WORLD, &requests[i]);
      for (int i = 7; i > 2; i--) CALL(ints_in(&status), MPI_Wait, &requests[i], &status);
      for (int i = 0, index; i < 3; i++) CALL(ints_in(&status), MPI_Waitany, 8, requests, &index, &status);
    }
    CALL(0, MPI_Barrier, WORLD);
  }
}

// What is cancelled or refused takes no place among the messages, and what is cut short does.
static void failures(void) {
  MPI_Request requests[3];
  MPI_Status status;
  int is_cancelled;
  for (int i = 0; i < 3; i++)
    CALL(0, MPI_Irecv, in[i], ROOM, MPI_INT, i == 1 ? MPI_ANY_SOURCE : left, 4, WORLD, &requests[i]);
  for (int i = 0; i < 2; i++) CALL(0, MPI_Cancel, &requests[i]);
  CALL(0, MPI_Wait, &requests[0], &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  CHECK(is_cancelled);
  CALL(0, MPI_Request_free, &requests[1]);
  CALL(0, MPI_Barrier, WORLD);

  MPI_Comm lenient;
  CALL(0, MPI_Comm_dup, WORLD, &lenient);
  MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
  CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, right, 4, lenient) != MPI_SUCCESS);
  CHECK(MPI_Send(out, 1, MPI_INT, RANKS, 4, lenient) != MPI_SUCCESS);
  if (rank == 0) CHECK(MPI_Bcast(out, -1, MPI_INT, 0, lenient) != MPI_SUCCESS);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  CHECK(MPI_Barrier(MPI_COMM_NULL) != MPI_SUCCESS && MPI_Wait(NULL, &status) != MPI_SUCCESS);
  COUNT(0, "MPI_Send"), COUNT(0, "MPI_Send"), COUNT(0, "MPI_Barrier"), COUNT(0, "MPI_Wait");
  if (rank == 0) COUNT(0, "MPI_Bcast");

  CALL(30, MPI_Send, out, 30, MPI_INT, right, 4, WORLD);
  CALL(30, MPI_Wait, &requests[2], MPI_STATUS_IGNORE);
  CALL(31 + 31, MPI_Sendrecv, out, 31, MPI_INT, right, 4, in[0], ROOM, MPI_INT, left, 4, lenient, MPI_STATUS_IGNORE);
  CALL(0, MPI_Barrier, lenient);
  CALL(0, MPI_Comm_free, &lenient);
}

// Each has a collective of its own size, and is freed with a message under way.
static void use(MPI_Comm comm, int ints) {
  if (comm == MPI_COMM_NULL) return;
  int own, size;
  MPI_Request request;
  MPI_Comm_rank(comm, &own);
  MPI_Comm_size(comm, &size);
  CALL(ints, MPI_Allreduce, out, in[0], ints, MPI_INT, MPI_MAX, comm);
  CALL(0, MPI_Irecv, in[0], ROOM, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
  CALL(ints, MPI_Send, out, ints, MPI_INT, (own + 1) % size, 0, comm);
  CALL(0, MPI_Comm_free, &comm);
  CALL(ints, MPI_Wait, &request, MPI_STATUS_IGNORE);
}

static void communicators(void) {
  MPI_Comm half, grid, comm, inter;
  MPI_Group world, pair;
  MPI_Request request;
  CALL(0, MPI_Comm_split, WORLD, rank % 2, -rank, &half);
  CALL(0, MPI_Comm_split, WORLD, rank == 0 ? MPI_UNDEFINED : 0, 0, &comm);
  use(comm, 40);
  CALL(0, MPI_Comm_idup, half, &comm, &request);
  CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
  use(comm, 41 + rank % 2);
  CALL(0, MPI_Cart_create, WORLD, 2, (int[]){2, 2}, (int[]){1, 1}, 0, &grid);
  CALL(2, MPI_Neighbor_allgather, out, 2, MPI_INT, in[0], 2, MPI_INT, grid);
  CALL(0, MPI_Cart_sub, grid, (int[]){0, 1}, &comm);
  use(comm, 43 + rank / 2);
  use(grid, 45);
  MPI_Comm_group(WORLD, &world);
  MPI_Group_incl(world, 2, (int[]){3, 1}, &pair);
  for (int i = 0; i < 2 * (rank % 2); i++) {
    CALL(0, MPI_Comm_create_group, WORLD, pair, 0, &comm);
    use(comm, 46 + i);
  }
  CALL(0, MPI_Intercomm_create, half, 0, WORLD, 3 - rank % 2, 9, &inter);
  CALL(0, MPI_Barrier, inter);
  CALL(0, MPI_Intercomm_merge, inter, rank % 2, &comm);
  use(comm, 48);
  CALL(0, MPI_Comm_free, &inter);
  use(half, 49 + rank % 2);
}

// The library makes calls of its own for this, which are not the program's.
static void write_file(void) {
  MPI_File file;
  CHECK(MPI_File_open(WORLD, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) == MPI_SUCCESS);
  CHECK(MPI_File_write_at_all(file, rank * sizeof(int), &rank, 1, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  MPI_File_close(&file);
}

static void newer_calls(void) {
#if MPI_VERSION >= 4
  MPI_Request request;
  MPI_Count sizes[RANKS] = {1, 2, 3, 4};
  CALL(rank + 1, MPI_Reduce_scatter, out, in[0], (int[]){1, 2, 3, 4}, MPI_INT, MPI_MAX, WORLD);
  CHECK(MPI_Reduce_scatter_c(out, in[0], sizes, MPI_INT, MPI_MAX, WORLD) == MPI_SUCCESS);
  COUNT(rank + 1, "MPI_Reduce_scatter");
  CALL(0, MPI_Allreduce_init, out, in[0], 60, MPI_INT, MPI_MAX, WORLD, MPI_INFO_NULL, &request);
  CALL(60, MPI_Start, &request);
  CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
  CALL(0, MPI_Request_free, &request);
#endif
}

int main(int argc, char** argv) {
  char name[32];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  left = (rank + RANKS - 1) % RANKS, right = (rank + 1) % RANKS;
  if (fork() == 0) exit(0);
  wait(NULL);
  snprintf(name, sizeof name, "counts.%d", rank);
  counts = fopen(name, "w");
  COUNT(0, "MPI_Init");
  collectives();
  ring();
  wildcards();
  communicators();
  write_file();
  newer_calls();
  failures();
  COUNT(0, "MPI_Finalize");
  return MPI_Finalize();
}
