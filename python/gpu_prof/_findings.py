"""The findings of `gpu-prof explain`, with the names of its JSON."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, TypeVar

Record = TypeVar("Record", "Source", "Gap", "Instance", "Finding")


@dataclass(frozen=True)
class Source:
    """A line of your code, and its share of the finding, from 0 to 1."""

    file: str
    line: int
    function: str
    share: float
    via: str | None
    text: str | None


@dataclass(frozen=True)
class Gap:
    """A time in which the GPU was idle, and the work that ended it."""

    start_ns: int
    ns: int
    step: int | None
    range: str | None
    operator: str | None
    next: str | None


@dataclass(frozen=True)
class Instance:
    """Where a finding is at its worst."""

    what: str
    start_ns: int
    ns: int
    step: int | None
    process: int
    pid: int
    rank: int | None
    device: int | None


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    evidence: str
    remedy: str
    at_stake_ns: int
    """The estimated saving."""
    share: float
    device: str
    subject: str | None
    operator: str | None
    sources: tuple[Source, ...]
    gaps: tuple[Gap, ...]
    instance: Instance | None
    details: dict[str, Any] = dataclasses.field(hash=False)
    """The keys that only some kinds have, such as "memory" and "stall"."""


def _made(kind: type[Record], values: dict[str, Any]) -> Record:
    return kind(**{field.name: values[field.name] for field in dataclasses.fields(kind)})


def finding_of(values: dict[str, Any]) -> Finding:
    common = {field.name for field in dataclasses.fields(Finding)}
    parts = {
        "sources": tuple(_made(Source, own) for own in values["sources"]),
        "gaps": tuple(_made(Gap, own) for own in values["gaps"]),
        "instance": values["instance"] and _made(Instance, values["instance"]),
        "details": {key: value for key, value in values.items() if key not in common},
    }
    return _made(Finding, {**values, **parts})
