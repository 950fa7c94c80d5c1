"""The figures as Markdown, with the machine and the versions that gave them."""

import os
import platform
import re
import ssl
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from measures import DELAY_MS
from subjects import DIRECT, MCP
from targets import Figures, Row

PACKAGES = ["awslabs.mcp-lambda-handler", "fastmcp", "mangum", "PyJWT", "boto3", "awslambdaric"]
VERDICTS = {True: "met", False: "**missed**", None: "not compared"}


def machine() -> dict[str, str]:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return {
        "Hardware": f"{model[1] if model else 'unknown CPU'}, {cores} cores, {memory:.1f} GiB",
        "System": f"{platform.system()} {platform.release()}, {platform.machine()}",
        "Load average before the run": f"{os.getloadavg()[0]:.2f}",
        "Peers": f"Python {platform.python_version()}, {packages}",
        "TLS": f"1.3 with RSA-2048 certificates, served by {ssl.OPENSSL_VERSION}",
    }


def markdown(figures: Figures, rows: list[Row], setting: dict[str, str]) -> str:
    verdicts = ([row.measure, row.figure, row.target, VERDICTS[row.met]] for row in rows)
    return "\n\n".join(
        [
            "## Targets",
            _table(["Measure", "Figure", "Target", "Result"], verdicts),
            "These are figures of local processes on loopback, not of Lambda.",
            "\n".join(f"- {name}: {value}" for name, value in setting.items()),
            "Times are the median of the rounds, with the least and the greatest.",
            *_sections(figures),
        ]
    )


def _sections(figures: Figures) -> Iterator[str]:
    for title, head, lines in (
        ("Cold starts", ["Subject", "Start to first result, ms"], _cold(figures)),
        (
            "Round trips of a cold read",
            ["Subject", "Requests", "Sequential", "The longest chain"],
            _cold_trips(figures),
        ),
        (
            "Warm calls",
            [
                "Subject",
                "CPU per call in one conversation, ms",
                "CPU per call in new sessions, ms",
                "Peak memory, MiB",
                "TMF requests",
                "Other round trips",
            ],
            _warm(figures),
        ),
        (
            f"With {DELAY_MS} ms on each round trip",
            ["Subject", "Start to first result, ms", "A warm call, ms"],
            _delayed(figures),
        ),
        (
            "Writes to the agent's quota item",
            ["Calls a second", "Calls", "Writes", "Writes per call", "Writes in the second half"],
            _quota(figures),
        ),
    ):
        if found := list(lines):
            yield f"## {title}\n\n{_table(head, found)}"
    yield from (_timeline(figures, name) for name in (DIRECT, MCP) if name in figures.cold)


def _cold(figures: Figures) -> Iterator[list[str]]:
    for name, cold in figures.cold.items():
        yield [name, _spread(cold.ms, 1)]


def _cold_trips(figures: Figures) -> Iterator[list[str]]:
    for name, trips in figures.cold_trips.items():
        yield [name, str(trips.requests), str(len(trips.chain)), ", ".join(trips.chain)]


def _warm(figures: Figures) -> Iterator[list[str]]:
    for name, warm in figures.warm.items():
        yield [
            name,
            _spread(warm.cpu_ms, 2),
            _spread(warm.new_session_cpu_ms, 2),
            " + ".join(f"{mib:.1f}" for mib in warm.peak_mib.values()),
            str(warm.upstream_requests),
            str(warm.round_trips),
        ]


def _delayed(figures: Figures) -> Iterator[list[str]]:
    for name, cold in figures.delayed_cold.items():
        yield [name, _spread(cold.ms, 1), _spread(figures.delayed_latency_ms[name], 1)]


def _quota(figures: Figures) -> Iterator[list[str]]:
    for found in filter(None, (*figures.paced_writes.values(), figures.load_writes)):
        yield [
            f"{found.calls_a_second:,.1f}",
            f"{found.calls:,}",
            f"{found.writes:,}",
            f"{found.writes / found.calls:.3f}",
            f"{found.writes_in_second_half:,}",
        ]


def _timeline(figures: Figures, name: str) -> str:
    spans = figures.cold[name].timeline
    lines = ([f"{span.began:.1f}", f"{span.ended:.1f}", span.what] for span in spans)
    return f"## The median cold start of {name}\n\n" + _table(["From, ms", "To, ms", "What"], lines)


def _spread(samples: list[float], digits: int) -> str:
    middle, least, most = (f"{pick(samples):,.{digits}f}" for pick in (median, min, max))
    return f"{middle} ({least} to {most})"


def _table(head: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *lines))
