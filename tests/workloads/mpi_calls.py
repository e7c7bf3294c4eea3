"""MPI calls through mpi4py, on two ranks. Each rank writes its counts to counts.RANK."""

import time
from array import array
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
counts = ["MPI_Init_thread 0", "MPI_Finalize 0"]


def exchange(size: int) -> None:
    out, room = array("b", bytes(size)), array("b", bytes(100))
    requests = [world.Irecv(room, MPI.ANY_SOURCE), world.Isend(out, other, tag=3)]
    MPI.Request.Waitall(requests)
    counts.extend(["MPI_Irecv 0", f"MPI_Isend {size}", f"MPI_Waitall {size}"])


def pass_object() -> None:
    message = {"step": 1}
    size = len(MPI.pickle.dumps(message))
    if world.rank == 0:
        time.sleep(0.2)
        world.send(message, other)
        counts.append(f"MPI_Send {size}")
    else:
        assert world.recv() == message
        counts.extend(["MPI_Mprobe 0", f"MPI_Mrecv {size}"])


for step in range(1, 4):
    exchange(step)
pass_object()
reversed_world = world.Split(0, other)
reversed_world.Allreduce(MPI.IN_PLACE, array("d", [1.0] * 5))
counts += ["MPI_Comm_split 0", "MPI_Allreduce 40"]
Path(f"counts.{world.rank}").write_text("\n".join(counts))
