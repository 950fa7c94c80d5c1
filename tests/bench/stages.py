"""The stages of a run. Each can be run alone, and fills in its own figures."""

import asyncio
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import calls
import facade
import records
import stubs
from measures import CALLS_A_ROUND, DELAY_MS, READ, WARM_UP_CALLS, Bench
from stubs import Stubs
from subjects import Subject, Subjects, launch
from targets import BRISK_RATE, SLOW_RATE, Figures


@dataclass(frozen=True)
class Run:
    bench: Bench
    functions: Path
    atf: Path
    # "ours" leaves out the peers and the floor, and "rust" the peers.
    only: str | None
    figures: Figures = field(default_factory=Figures)

    async def measure(self, stages: Collection[str]) -> Figures:
        (tool,) = self._subjects.direct().programs
        self.figures.binary_bytes[tool.name] = Path(tool.command[0]).stat().st_size
        for name, stage in STAGES.items():
            if name in stages:
                print(f"Measuring: {name}.", file=sys.stderr)
                await stage(self)
        return self.figures

    async def cold(self) -> None:
        self.figures.cold = await self.bench.cold(self._compared(self._subjects))

    async def trips(self) -> None:
        for subject in self._compared(self._subjects):
            self.figures.cold_trips[subject.name] = await self.bench.cold_trips(subject)

    async def warm(self) -> None:
        self.figures.warm = await self.bench.warm(self._compared(self._subjects))

    async def delayed(self) -> None:
        async with stubs.start(self.atf, DELAY_MS / 1000) as distant:
            bench = Bench(distant, self.bench.rounds)
            compared = self._compared(Subjects(self.functions, distant))
            self.figures.delayed_cold = await bench.cold(compared)
            self.figures.delayed_latency_ms = await bench.latency(compared)

    async def quota(self) -> None:
        direct, rates = self._subjects.direct(), (SLOW_RATE, BRISK_RATE)
        # This comes first, so that the paced runs find their tokens signed.
        self.figures.load_writes = await self.bench.quota_writes(direct, None)
        paced = await asyncio.gather(*(self.bench.quota_writes(direct, rate) for rate in rates))
        self.figures.paced_writes = dict(zip(rates, paced, strict=True))

    async def limits(self) -> None:
        # Over MCP a call passes through both functions, so this finds the peak of each.
        self.figures.limits_mib = await self.bench.at_limits(self._subjects.mcp())

    async def sizes(self) -> None:
        direct, orders = self._subjects.direct(), self._subjects.order_status()
        order = calls.order_status(records.TYPICAL_ORDER)
        self.figures.catalogue_bytes = facade.catalogue_bytes(self.atf)
        self.figures.sizes = {
            f"{READ.customer.size} products": await self.bench.sizes(direct, READ),
            f"an order of {order.customer.size} items": await self.bench.sizes(orders, order),
        }

    async def scaling(self) -> None:
        lists = map(calls.too_many_products, (records.FEW_RECORDS, records.MANY_RECORDS))
        items = map(calls.order_status, (records.FEW_ITEMS, records.MANY_ITEMS))
        self.figures.scaling = {
            "records": await self.bench.scaling(self._subjects.direct(), *lists),
            "order items": await self.bench.scaling(self._subjects.order_status(), *items),
        }

    async def search(self) -> None:
        for size in (2000, 20_000):
            self.figures.searches[size] = await self.bench.search(self._subjects.offers(), size)

    @property
    def _subjects(self) -> Subjects:
        return Subjects(self.functions, self.bench.stubs)

    def _compared(self, subjects: Subjects) -> list[Subject]:
        ours = [subjects.direct(), subjects.default_paging(), subjects.mcp()]
        peers = [] if self.only else subjects.peers()
        return ours + peers + ([] if self.only == "ours" else [subjects.floor()])


STAGES = {
    "cold": Run.cold,
    "trips": Run.trips,
    "warm": Run.warm,
    "delayed": Run.delayed,
    "quota": Run.quota,
    "limits": Run.limits,
    "sizes": Run.sizes,
    "scaling": Run.scaling,
    "search": Run.search,
}


async def keep_busy(subject: Subject, backends: Stubs, seconds: int, new_sessions: bool) -> None:
    """Prints each warm function's process id and name, for a profiler to attach to."""
    async with launch(subject, backends) as instance:
        call = instance.call_in_new_sessions if new_sessions else instance.call
        await call(READ, WARM_UP_CALLS)
        for function in instance.functions:
            print(function.pid(), function.program.name, flush=True)
        before, until = await instance.cpu_seconds(), time.monotonic() + seconds
        while time.monotonic() < until:
            await call(READ, CALLS_A_ROUND)
        made = instance.admitted - WARM_UP_CALLS
        ms = (await instance.cpu_seconds() - before) * 1000 / made
        print(f"{made:,} calls, with {ms:.3f} ms of CPU each.", file=sys.stderr)
