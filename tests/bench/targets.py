"""The targets, and whether the figures meet them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median

from measures import Cold, ColdTrips, QuotaWrites, Scaling, Search, Sizes, Warm
from subjects import DIRECT, FASTMCP, FLOOR, HANDLER, MCP

PEERS = (HANDLER, FASTMCP)
# An instance whose calls take 200 ms makes five a second.
SLOW_RATE, BRISK_RATE = 5, 10
KEY_WRITES_A_SECOND = 1000


@dataclass
class Figures:
    """What a stage that was left out would have measured is empty."""

    # By function.
    binary_bytes: dict[str, int] = field(default_factory=dict)
    # These five are by subject.
    cold: dict[str, Cold] = field(default_factory=dict)
    cold_trips: dict[str, ColdTrips] = field(default_factory=dict)
    warm: dict[str, Warm] = field(default_factory=dict)
    delayed_cold: dict[str, Cold] = field(default_factory=dict)
    delayed_latency_ms: dict[str, list[float]] = field(default_factory=dict)
    # By calls a second.
    paced_writes: dict[int, QuotaWrites] = field(default_factory=dict)
    load_writes: QuotaWrites | None = None
    # By limit, then by function.
    limits_mib: dict[str, dict[str, float]] = field(default_factory=dict)
    catalogue_bytes: int | None = None
    sizes: dict[str, Sizes] = field(default_factory=dict)
    scaling: dict[str, Scaling] = field(default_factory=dict)
    # By the number of offers.
    searches: dict[int, Search] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    measure: str
    figure: str
    target: str
    # None if the baselines were left out.
    met: bool | None


def rows(figures: Figures) -> list[Row]:
    parts = (_cold, _trips, _binaries, _warm, _limits, _quota, _ours_alone)
    return [row for part in parts for row in part(figures)]


def _cold(figures: Figures) -> Iterator[Row]:
    if not figures.cold:
        return
    ms = {name: median(cold.ms) for name, cold in figures.cold.items()}
    measure = "Process start to first result"
    yield _against(f"{measure}, direct", ms[DIRECT], "ms", _best(ms, PEERS), 1 / 40)
    yield _against(f"{measure}, direct", ms[DIRECT], "ms", _best(ms, (FLOOR,)), 1.5)
    yield _against(f"{measure}, MCP", ms[MCP], "ms", _best(ms, PEERS), 1 / 20)


def _trips(figures: Figures) -> Iterator[Row]:
    if figures.cold_trips:
        trips = len(figures.cold_trips[DIRECT].chain)
        measure = "Sequential round trips in a cold read, the upstream's included"
        yield Row(measure, str(trips), "at most 5", trips <= 5)
    if figures.warm:
        trips = figures.warm[DIRECT].round_trips
        measure = "Sequential round trips in a warm read, beside the upstream's"
        yield Row(measure, str(trips), "at most 1", trips <= 1)


def _binaries(figures: Figures) -> Iterator[Row]:
    for name, size in figures.binary_bytes.items():
        target = "at most 11,000,000 bytes"
        yield Row(f"The binary of `{name}`", f"{size:,} bytes", target, size <= 11_000_000)


def _warm(figures: Figures) -> Iterator[Row]:
    if not figures.warm:
        return
    ms = {name: median(warm.cpu_ms) for name, warm in figures.warm.items()}
    new = {name: median(warm.new_session_cpu_ms) for name, warm in figures.warm.items()}
    for route, name, most in (("direct", DIRECT, 1 / 4), ("MCP", MCP, 1 / 2)):
        row = _against(f"Warm CPU per call, {route}", ms[name], "ms", _best(ms, PEERS), most)
        beside = _figure(new[name], "ms", _best(new, PEERS))
        yield replace(row, figure=f"{row.figure} (in new sessions, {beside})")

    peaks = {name: max(warm.peak_mib.values()) for name, warm in figures.warm.items()}
    for function, mib in figures.warm[MCP].peak_mib.items():
        mib = max(mib, figures.warm[DIRECT].peak_mib.get(function, 0))
        yield _against(f"Peak memory, `{function}`", mib, "MiB", _best(peaks, PEERS), 1 / 3)


def _limits(figures: Figures) -> Iterator[Row]:
    for limit, functions in figures.limits_mib.items():
        figure = ", ".join(f"`{name}` {mib:.1f} MiB" for name, mib in functions.items())
        yield Row(f"Peak memory at {limit}", figure, "under 64 MiB", max(functions.values()) < 64)


def _quota(figures: Figures) -> Iterator[Row]:
    if figures.load_writes is None:
        return
    for when, found, one_in in (
        (f"at {BRISK_RATE} calls a second", figures.paced_writes[BRISK_RATE], 4),
        ("under load", figures.load_writes, 50),
    ):
        measure, met = (
            f"Writes to the agent's quota item {when}",
            found.writes * one_in <= found.calls,
        )
        yield Row(measure, _writes(found), f"at most 1 in {one_in} calls", met)

    slow = figures.paced_writes[SLOW_RATE]
    ceiling = KEY_WRITES_A_SECOND * slow.calls / slow.writes
    measure = f"One agent's ceiling on paper, at {SLOW_RATE} calls a second on each instance"
    figure = f"{ceiling:,.0f} calls a second, from {_writes(slow)}"
    yield Row(measure, figure, "at least 10,000", ceiling >= 10_000)


def _writes(found: QuotaWrites) -> str:
    return f"{found.writes:,} in {found.calls:,} calls: 1 in {found.calls / found.writes:.1f}"


def _ours_alone(figures: Figures) -> Iterator[Row]:
    if (size := figures.catalogue_bytes) is not None:
        measure = "Names, descriptions and input schemas, for one sandbox agent"
        yield Row(measure, f"{size:,} bytes", "at most 10,000 bytes", size <= 10_000)

    for what, sizes in figures.sizes.items():
        share = sizes.result_bytes / sizes.raw_bytes
        figure = f"{sizes.result_bytes:,} of {sizes.raw_bytes:,} bytes: {share:.1%}"
        yield Row(f"Result against raw TMF bodies, {what}", figure, "at most 10%", share <= 0.1)

    for what, scaling in figures.scaling.items():
        few, many = median(scaling.few_cpu_ms), median(scaling.many_cpu_ms)
        measure = f"CPU at {scaling.many:,} {what} against {scaling.few:,}"
        figure = f"{many:.2f} ms against {few:.2f} ms: {many / few:.1f} times"
        yield Row(measure, figure, "at most 12 times", many <= 12 * few)

    for offers, search in figures.searches.items():
        figure = (
            f"{search.peak_mib:.1f} MiB; {search.ms:.0f} ms and {search.requests} requests, "
            f"or {search.held_ms:.0f} ms with each held back"
        )
        yield Row(f"A search of {offers:,} offers", figure, "under 64 MiB", search.peak_mib < 64)


def _best(values: dict[str, float], among: tuple[str, ...]) -> tuple[float, str] | None:
    return min(((values[name], name) for name in among if name in values), default=None)


def _against(
    measure: str, ours: float, unit: str, baseline: tuple[float, str] | None, most: float
) -> Row:
    figure, target = _figure(ours, unit, baseline), f"at most {_ratio(most)}"
    if baseline is None:
        return Row(measure, figure, f"{target} a baseline's", None)
    theirs, _ = baseline
    return Row(measure, figure, f"{target} {theirs:,.2f} {unit}", ours <= most * theirs)


def _figure(ours: float, unit: str, baseline: tuple[float, str] | None) -> str:
    if baseline is None:
        return f"{ours:.2f} {unit}"
    theirs, name = baseline
    return f"{ours:.2f} {unit}: {_ratio(ours / theirs)} {name}'s"


def _ratio(ratio: float) -> str:
    return f"{ratio:.3g} times" if ratio >= 1 else f"1/{1 / ratio:.3g} of"
