"""A trace that is read as it is asked for."""

from __future__ import annotations

import errno
import json
import os
import tempfile
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _command
from ._command import GpuProfError
from ._findings import Finding, finding_of

if TYPE_CHECKING:
    import pyarrow


class _Table:
    def __set_name__(self, owner: type[Run], name: str) -> None:
        self._name = name

    def __get__(self, run: Run | None, owner: type[Run]) -> pyarrow.Table:
        return self if run is None else run._table(self._name)


class Run:
    """Each table is a `pyarrow.Table` with the columns of `gpu-prof query --schema`. A notebook shows its page."""

    kernels, copies, memsets, calls = _Table(), _Table(), _Table(), _Table()
    ranges, marks, operators, steps, lines, allocations = _Table(), _Table(), _Table(), _Table(), _Table(), _Table()
    collectives, matched_collectives, comm_calls = _Table(), _Table(), _Table()
    measurements, samples, stalls, stack_samples, stacks = _Table(), _Table(), _Table(), _Table(), _Table()
    processes, devices, labels, warnings = _Table(), _Table(), _Table(), _Table()

    def __init__(self, paths: list[Path], filters: list[str]) -> None:
        self.paths = paths
        self._filters = filters
        self._tables: dict[str, pyarrow.Table] = {}

    @property
    def findings(self) -> list[Finding]:
        """The largest first."""
        return [finding_of(own) for own in json.loads(self._read("explain", "--format=json"))["findings"]]

    def explain(self) -> str:
        """What `gpu-prof explain` prints."""
        return self._read("explain")

    def stats(self, *reports: str) -> str:
        """What `gpu-prof stats` prints, for those reports or else for its summaries."""
        return self._read("stats", *(f"--report={name}" for name in reports))

    def query(self, sql: str) -> pyarrow.Table:
        """The answer of `gpu-prof query`. One with no rows has no columns either."""
        rows = json.loads(self._read("query", "--format=json", sql=sql))
        return _pyarrow().Table.from_pylist(rows)

    def _read(self, *words: str | Path, sql: str | None = None) -> str:
        last = [] if sql is None else ["-"]
        printed, notes = _command.run(*words, *self._filters, *self.paths, *last, stdin=sql or "")
        _command.warn(notes)
        return printed

    def _table(self, name: str) -> pyarrow.Table:
        if name not in self._tables:
            parquet = _pyarrow().parquet
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "table.parquet")
                self._read("write-table", name, file)
                self._tables[name] = parquet.ParquetFile(file).read()
        return self._tables[name]

    def __repr__(self) -> str:
        return f"<gpu_prof.Run of {', '.join(map(str, self.paths))}>"

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "page.html")
            _command.run("export", "--sink=html", "--output", file, *self._filters, *self.paths)
            page = json.dumps(file.read_text(encoding="utf-8")).replace("<", "\\u003c")
        # The page keeps its state in its address, which a frame's `srcdoc` would share with the notebook.
        frame = f"gpu-prof-{uuid.uuid4()}"
        return (
            f'<iframe id="{frame}" title="gpu-prof" style="width: 100%; height: 720px; border: 0"></iframe><script>'
            f'document.getElementById("{frame}").src = URL.createObjectURL(new Blob([{page}], {{type: "text/html"}}))'
            "</script>"
        )


def _pyarrow() -> Any:  # noqa: ANN401
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise GpuProfError("Tables need pyarrow. Install it with: pip install pyarrow") from error
    return pyarrow


def load(path: str | os.PathLike[str], *more: str | os.PathLike[str], **filters: str | int) -> Run:
    """Takes any input of the commands, and reads several as one.

    The filters are those of the command line, as in `steps="10-20"` or `rank=0`. `--from` is `from_`.
    """
    paths = [Path(own).absolute() for own in (path, *more)]
    for own in paths:
        if not own.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(own))
    return Run(paths, [f"--{name.rstrip('_')}={value}" for name, value in filters.items()])
