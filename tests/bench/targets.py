"""The targets, and whether the figures meet them."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from measures import Cold, Scaling, Search, Sizes, Warm
from subjects import DIRECT, FASTMCP, FLOOR, HANDLER, MCP

PEERS = (HANDLER, FASTMCP)


@dataclass(frozen=True)
class Figures:
    cold: dict[str, Cold]
    warm: dict[str, Warm]
    # By limit, then by function.
    limits_mib: dict[str, dict[str, float]]
    catalogue_bytes: int
    sizes: dict[str, Sizes]
    scaling: dict[str, Scaling]
    # By the number of offers.
    searches: dict[int, Search]


@dataclass(frozen=True)
class Row:
    measure: str
    figure: str
    target: str
    # None if the baselines were left out.
    met: bool | None


def rows(figures: Figures) -> list[Row]:
    return [*_cold(figures), *_cpu(figures), *_memory(figures), *_ours_alone(figures)]


def _cold(figures: Figures) -> Iterator[Row]:
    ms = {name: median(cold.ms) for name, cold in figures.cold.items()}
    measure = "Process start to first result"
    yield _against(f"{measure}, direct", ms[DIRECT], "ms", _best(ms, PEERS), 1 / 20)
    yield _against(f"{measure}, direct", ms[DIRECT], "ms", _best(ms, (FLOOR,)), 1.5)
    yield _against(f"{measure}, MCP", ms[MCP], "ms", _best(ms, PEERS), 1 / 10)


def _cpu(figures: Figures) -> Iterator[Row]:
    ms = {name: median(warm.cpu_ms) for name, warm in figures.warm.items()}
    yield _against("Warm CPU per call, direct", ms[DIRECT], "ms", _best(ms, PEERS), 1 / 4)
    yield _against("Warm CPU per call, MCP", ms[MCP], "ms", _best(ms, PEERS), 1 / 2)


def _memory(figures: Figures) -> Iterator[Row]:
    peaks = {name: max(warm.peak_mib.values()) for name, warm in figures.warm.items()}
    for function, mib in figures.warm[MCP].peak_mib.items():
        mib = max(mib, figures.warm[DIRECT].peak_mib.get(function, 0))
        yield _against(f"Peak memory, `{function}`", mib, "MiB", _best(peaks, PEERS), 1 / 3)
    for limit, functions in figures.limits_mib.items():
        figure = ", ".join(f"`{name}` {mib:.1f} MiB" for name, mib in functions.items())
        yield Row(f"Peak memory at {limit}", figure, "under 64 MiB", max(functions.values()) < 64)


def _ours_alone(figures: Figures) -> Iterator[Row]:
    trips = figures.warm[DIRECT].round_trips
    measure = "Sequential round trips in a warm read, beside the upstream's"
    yield Row(measure, str(trips), "1", trips <= 1)

    size = figures.catalogue_bytes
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
    figure, target = f"{ours:.2f} {unit}", f"at most {_ratio(most)}"
    if baseline is None:
        return Row(measure, figure, f"{target} a baseline's", None)
    theirs, name = baseline
    figure += f": {_ratio(ours / theirs)} {name}'s"
    return Row(measure, figure, f"{target} {theirs:,.2f} {unit}", ours <= most * theirs)


def _ratio(ratio: float) -> str:
    return f"{ratio:.3g} times" if ratio >= 1 else f"1/{1 / ratio:.3g} of"
