"""One measured job with its peers, as the scripts print it and as `run.py` gathers it."""

import argparse
import json
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

# What a time covers. On the CPU the first two are the same.
RESIDENT = "resident"
HOST_TO_HOST = "host to host"
PROCESS = "whole process"


@dataclass
class Work:
    """The least that a job must do, from which its floor follows."""

    moved: float = 0  # bytes: each input read once and each output written once
    operations: float = 0  # in single precision; a fused multiply-add counts twice
    transferred: float = 0  # bytes between the host and a GPU


@dataclass
class Peer:
    name: str
    seconds: list[float] = field(default_factory=list)  # none if it is absent
    agrees: bool = True
    remark: str = ""

    def verdict(self, ours: float) -> str:
        """A ratio only if the outputs agree."""
        if not self.seconds:
            return f"{self.name}: absent"
        remark = f" ({self.remark})" if self.remark else ""
        if not self.agrees:
            return f"{self.name}: DIFFERS{remark}"
        ratio = statistics.median(self.seconds) / ours
        return f"{self.name}: {ratio:.{0 if ratio >= 20 else 1}f}x{remark}"


@dataclass
class Row:
    job: str
    workload: str
    span: str
    seconds: list[float]
    peak_memory: int = 0  # bytes: the library's working memory, or a process's resident size
    work: Work = field(default_factory=Work)
    correct: bool = True  # by the script's own check of our output
    note: str = ""
    published: str = ""  # a paper's time, with its hardware
    peers: list[Peer] = field(default_factory=list)
    stages: list[tuple[str, float]] = field(default_factory=list)

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Row":
        peers = [Peer(**peer) for peer in fields["peers"]]
        return Row(**{**fields, "work": Work(**fields["work"]), "peers": peers})

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def passed(self) -> bool:
        return self.correct and all(peer.agrees for peer in self.peers)

    @contextmanager
    def peer(self, name: str) -> Iterator[Peer]:
        """A peer for the block to fill in. If the block cannot import it, it is absent."""
        self.peers.append(Peer(name))
        try:
            yield self.peers[-1]
        except ImportError:
            self.peers[-1] = Peer(name)


def milliseconds(seconds: float) -> str:
    """To three digits."""
    value = float(f"{1000 * seconds:.3g}")
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def median_and_range(seconds: list[float]) -> str:
    median = milliseconds(statistics.median(seconds))
    if len(seconds) == 1:
        return f"{median} (once)"
    return f"{median} ({milliseconds(min(seconds))} to {milliseconds(max(seconds))})"


class Log:
    """Prints rows, and appends them to the file of --record."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.path = options.record
        self.status = 0  # to exit with: 1 once an output is wrong or differs from a peer's

    def add(self, row: Row) -> None:
        lines = [
            f"{row.job}: {row.workload}",
            f"{median_and_range(row.seconds)} ms, {row.span}{'' if row.correct else '; WRONG'}",
            row.note,
            ", ".join(f"{stage} {milliseconds(seconds)}" for stage, seconds in row.stages),
            *(peer.verdict(row.median) for peer in row.peers),
        ]
        print("\n    ".join(filter(None, lines)), flush=True)
        if not row.passed:
            self.status = 1
        if self.path:
            with self.path.open("a") as file:
                file.write(json.dumps(asdict(row), default=lambda number: number.item()) + "\n")
