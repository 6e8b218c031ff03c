"""A machine's rows as a section of docs/benchmarks.md."""

import re
from collections.abc import Iterable
from pathlib import Path

from machine import Machine
from rows import HOST_TO_HOST, PROCESS, RESIDENT, Row, median_and_range, milliseconds

MARKER = "<!-- make bench writes the sections from here on, one for each device. -->\n"
LEAST_SHOWN_SHARE = 0.02


def table(header: list[str], lines: Iterable[list[str]]) -> str:
    """Without the columns that are empty."""
    body = [[cell.replace("|", "\\|") for cell in line] for line in lines]
    kept = [column for column in range(len(header)) if any(line[column] for line in body)]
    whole = [header, ["---"] * len(header), *body]
    return "".join("| " + " | ".join(line[column] for column in kept) + " |\n" for line in whole)


def cells(machine: Machine, row: Row) -> list[str]:
    floor = machine.floor(row.work)
    gap = float(f"{row.median / floor:.2g}") if floor else 0
    return [
        row.job,
        "; ".join(filter(None, [row.workload, row.note, "" if row.correct else "WRONG"])),
        median_and_range(row.seconds),
        f"{gap:,g}" if gap else "",
        f"{max(row.peak_memory / 2**20, 1):,.0f}" if row.peak_memory else "",
        "; ".join(peer.verdict(row.median) for peer in row.peers),
        row.published,
    ]


def profile(row: Row) -> list[str]:
    total = sum(seconds for _, seconds in row.stages)
    longest = sorted(row.stages, key=lambda stage: -stage[1])
    shown = [
        f"{name} {milliseconds(seconds)}" for name, seconds in longest if seconds > LEAST_SHOWN_SHARE * total
    ]
    return [f"{row.job}, {row.workload.partition(',')[0]}, {row.span}", ", ".join(shown)]


def section(machine: Machine, rows: list[Row], skipped: list[str], quick: bool) -> str:
    ceilings = [f"memory {machine.bandwidth / 1e9:,.0f} GB/s", f"{machine.arithmetic / 1e9:,.0f} GFLOP/s"]
    ceilings += [f"{machine.link / 1e9:.0f} GB/s from the host"] if machine.link else []
    parts = [
        f"## {machine.device}\n",
        f"- Host: {machine.host}.\n- Versions: {', '.join(machine.versions)}.\n"
        f"- Ceilings: {', '.join(ceilings)}.\n"
        + ("- A quick run: fewer cases, and each peer once.\n" if quick else "")
        + (f"- Left out, for want of data or packages: {', '.join(skipped)}.\n" if skipped else ""),
    ]
    # On a CPU, an image on the host is resident.
    groups = (
        {"Resident": [RESIDENT], "Host to host": [HOST_TO_HOST]}
        if machine.link
        else {"In memory": [RESIDENT, HOST_TO_HOST]}
    )
    header = [
        "Job",
        "Workload",
        "Median (range), ms",
        "Over the floor",
        "Memory, MiB",
        "Peers take",
        "Published",
    ]
    for title, spans in {**groups, "Whole process": [PROCESS]}.items():
        if lines := [cells(machine, row) for row in rows if row.span in spans]:
            parts += [f"### {title}\n", table(header, lines)]
    if profiles := [profile(row) for row in rows if row.stages]:
        parts += ["### Where the time goes\n", table(["Job", "Stages of one run, ms"], profiles)]
    return "\n".join(parts)


def put_section(page: Path, text: str) -> None:
    """In place of the section with the same heading, or else at the end. The page is replaced whole."""
    head, _, tail = (page.read_text() if page.exists() else "").partition(MARKER)
    sections = {
        part.splitlines()[0]: part.strip() for part in re.split(r"(?m)^(?=## )", tail) if part.strip()
    }
    sections[text.splitlines()[0]] = text.strip()
    draft = page.with_name(f".{page.name}.new")
    draft.write_text(head + MARKER + "".join(f"\n{part}\n" for part in sections.values()))
    draft.replace(page)
