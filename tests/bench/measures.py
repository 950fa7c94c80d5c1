"""How each figure is taken. Subjects take turns, so a busy moment falls on all of them."""

import asyncio
import json
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass
from typing import TypeVar

import calls
import quotas
import records
from calls import Call
from catalog import Catalog
from runtime import BenchError
from stubs import INVOKE, TMF, Exchange, Stubs
from subjects import Instance, Subject, launch

T = TypeVar("T")
Calling = Callable[[Instance, Call, int], Awaitable[object]]

READ = calls.products(records.TYPICAL)
WARM_UP_CALLS = 20
CALLS_A_ROUND = 40
SCALING_CALLS_A_ROUND = 2
HOLD_SECONDS = 0.03
SEARCH_ROUNDS = 5
LATENCY_CALLS_A_ROUND = 10
# Longer than a handshake, so that requests overlap although only one needs a new connection.
COLD_HOLD_SECONDS = 0.06
COLD_TRIP_ROUNDS = 3
# A whole minute, so that each run meets the end of a quota's window.
PACED_SECONDS = 60
LOAD_CALLS = 2000
DELAY_MS = 5


@dataclass(frozen=True)
class Span:
    """In milliseconds since the first process was started."""

    began: float
    ended: float
    what: str


@dataclass(frozen=True)
class Cold:
    ms: list[float]
    # Of the start that took the median time.
    timeline: list[Span]


@dataclass(frozen=True)
class Warm:
    # In one conversation, and with a new session on each call.
    cpu_ms: list[float]
    new_session_cpu_ms: list[float]
    peak_mib: dict[str, float]
    round_trips: int
    upstream_requests: int


@dataclass(frozen=True)
class ColdTrips:
    # The longest chain of requests that follow one another, the upstream's included.
    chain: list[str]
    requests: int


@dataclass(frozen=True)
class QuotaWrites:
    """To the agent's shared item, by one instance from its start."""

    calls: int
    calls_a_second: float
    writes: int
    writes_in_second_half: int


@dataclass(frozen=True)
class Sizes:
    result_bytes: int
    raw_bytes: int


@dataclass(frozen=True)
class Scaling:
    few: int
    many: int
    few_cpu_ms: list[float]
    many_cpu_ms: list[float]


@dataclass(frozen=True)
class Search:
    ms: float
    # With every reply held back for HOLD_SECONDS.
    held_ms: float
    requests: int
    peak_mib: float


@dataclass(frozen=True)
class Bench:
    stubs: Stubs
    rounds: int

    async def cold(self, subjects: list[Subject]) -> dict[str, Cold]:
        """From just before the process is spawned until its result reaches the Runtime API."""
        starts: dict[str, list[list[Span]]] = defaultdict(list)
        # This start is not counted: it brings the subject's files into the page cache.
        for subject in subjects:
            await self._start(subject)
        for subject in self._turns(subjects):
            starts[subject.name].append(await self._start(subject))
        return {name: _cold(timelines) for name, timelines in starts.items()}

    async def cold_trips(self, subject: Subject) -> ColdTrips:
        """From the start of the process, so whatever it asks before its first event counts."""
        self.stubs.delay_seconds = COLD_HOLD_SECONDS
        found = []
        for _ in range(COLD_TRIP_ROUNDS):
            async with self._launch(subject) as instance:
                log = (await instance.call(READ)).exchanges
            found.append(ColdTrips(_chain(log), len(log)))
        self.stubs.delay_seconds = 0
        return sorted(found, key=lambda trips: len(trips.chain))[len(found) // 2]

    async def warm(self, subjects: list[Subject]) -> dict[str, Warm]:
        """The peak memory is after both kinds of call, so it includes what sessions leave."""
        async with AsyncExitStack() as stack:
            instances = [await stack.enter_async_context(self._launch(s)) for s in subjects]
            each = WARM_UP_CALLS + self.rounds * CALLS_A_ROUND
            for instance in instances:
                instance.sign_ahead(READ, each)
            same = await self._warm_cpu(instances, Instance.call)
            trips = {instance: await self._round_trips(instance) for instance in instances}
            new = await self._warm_cpu(instances, Instance.call_in_new_sessions)
            found = {}
            for it in instances:
                found[it.subject.name] = Warm(same[it], new[it], _peaks(it), *trips[it])
                if it.subject.protocol != "none":
                    _check_logged(it, 2 * each)
                    await it.check_refuses_forgeries(READ)
            return found

    async def latency(self, subjects: list[Subject]) -> dict[str, list[float]]:
        """Of a warm call in one conversation, in milliseconds. Each sample is the mean of a round,
        so a request that only some calls make still counts."""
        async with AsyncExitStack() as stack:
            instances = [await stack.enter_async_context(self._launch(s)) for s in subjects]
            ms: dict[str, list[float]] = defaultdict(list)
            for instance in instances:
                await instance.call(READ, WARM_UP_CALLS)
            for instance in self._turns(instances):
                taken = [await _latency_ms(instance) for _ in range(LATENCY_CALLS_A_ROUND)]
                ms[instance.subject.name].append(statistics.mean(taken))
            return dict(ms)

    async def quota_writes(self, subject: Subject, calls_a_second: int | None) -> QuotaWrites:
        """Each call is in a new session. Without a rate, they are made back to back."""
        times = calls_a_second * PACED_SECONDS if calls_a_second else LOAD_CALLS
        async with self._launch(subject) as instance:
            instance.sign_ahead(READ, times)
            tally, writes = instance.quota_table.tallies[quotas.AGENT], []
            began = due = time.perf_counter()
            for _ in range(times):
                await instance.call_in_new_sessions(READ)
                writes.append(tally.writes)
                if calls_a_second:
                    # A slow call is not made up for with a burst.
                    due = max(due + 1 / calls_a_second, time.perf_counter())
                    await asyncio.sleep(due - time.perf_counter())
            rate = times / (time.perf_counter() - began)
        return QuotaWrites(times, rate, writes[-1], writes[-1] - writes[times // 2 - 1])

    async def at_limits(self, subject: Subject) -> dict[str, dict[str, float]]:
        """Each function's peak memory at each limit, in new processes and over several calls."""
        limits = {
            "a 64 KiB request": calls.largest_requests(records.TYPICAL),
            "an 8 MiB upstream reply": [calls.too_many_products(records.UNPAGED)],
            "2,000 records": [calls.too_many_products(records.MANY_RECORDS)],
        }
        peaks = {}
        for limit, largest in limits.items():
            async with self._launch(subject) as instance:
                for call in largest:
                    await instance.call(call, 3)
                peaks[limit] = _peaks(instance)
        return peaks

    async def sizes(self, subject: Subject, call: Call) -> Sizes:
        async with self._launch(subject) as instance:
            outcome = await instance.call(call)
        raw = sum(seen.reply_bytes for seen in outcome.exchanges if seen.operation == TMF)
        return Sizes(len(outcome.text.encode()), raw)

    async def scaling(self, subject: Subject, few: Call, many: Call) -> Scaling:
        found = Scaling(few.customer.size, many.customer.size, [], [])
        async with self._launch(subject) as instance:
            await instance.call(few)
            await instance.call(many)
            for call, cpu in self._turns([(few, found.few_cpu_ms), (many, found.many_cpu_ms)]):
                cpu.append(await _cpu_ms(instance, Instance.call, call, SCALING_CALLS_A_ROUND))
        return found

    async def search(self, subject: Subject, size: int) -> Search:
        """Each search is a new process's first call, so nothing is cached. The peak is after one
        more search, which every offer matches."""
        self.stubs.catalog = Catalog(size)
        ms: list[float] = []
        peaks: list[float] = []
        for delay in [0.0] * (SEARCH_ROUNDS + 1) + [HOLD_SECONDS]:
            self.stubs.delay_seconds = delay
            async with self._launch(subject) as instance:
                began = time.perf_counter()
                outcome = await instance.call(calls.last_offer(size))
                ms.append((time.perf_counter() - began) * 1000)
                self.stubs.delay_seconds = 0
                await instance.call(calls.every_offer())
                peaks += _peaks(instance).values()
        requests = sum(seen.operation == TMF for seen in outcome.exchanges)
        # The first round waits for the stub to build its catalog.
        return Search(statistics.median(ms[1:-1]), ms[-1], requests, max(peaks))

    async def _start(self, subject: Subject) -> list[Span]:
        async with self._launch(subject) as instance:
            outcome = await instance.call(READ)
        first = instance.functions[0]
        spans = [(first.started, first.answered, "start to first result")]
        spans += [
            (f.started, f.first_poll, f"init of {f.program.name}") for f in instance.functions
        ]
        spans += [(seen.began, seen.ended, seen.operation) for seen in outcome.exchanges]
        return [
            Span((began - first.started) * 1000, (ended - first.started) * 1000, what)
            for began, ended, what in sorted(spans, key=lambda span: span[0])
        ]

    async def _warm_cpu(
        self, instances: list[Instance], calling: Calling
    ) -> dict[Instance, list[float]]:
        cpu: dict[Instance, list[float]] = defaultdict(list)
        for instance in instances:
            await calling(instance, READ, WARM_UP_CALLS)
        for instance in self._turns(instances):
            cpu[instance].append(await _cpu_ms(instance, calling, READ, CALLS_A_ROUND))
        return cpu

    async def _round_trips(self, instance: Instance) -> tuple[int, int]:
        """Those beside the upstream's, and the upstream's. The second longest of five chains
        passes over the call that reads the configuration again."""
        self.stubs.delay_seconds = HOLD_SECONDS
        logs = [(await instance.call(READ)).exchanges for _ in range(5)]
        self.stubs.delay_seconds = 0
        upstream = sum(seen.operation == TMF for seen in logs[0])
        chains = (_chain([seen for seen in log if seen.operation != TMF]) for log in logs)
        return sorted(map(len, chains))[-2], upstream

    def _launch(self, subject: Subject) -> AbstractAsyncContextManager[Instance]:
        return launch(subject, self.stubs)

    def _turns(self, players: Sequence[T]) -> Iterator[T]:
        """Everybody once a round, with another going first each time."""
        for number in range(self.rounds):
            first = number % len(players)
            yield from (*players[first:], *players[:first])


def _cold(timelines: list[list[Span]]) -> Cold:
    ms = [timeline[0].ended for timeline in timelines]
    return Cold(ms, timelines[ms.index(statistics.median_low(ms))])


async def _cpu_ms(instance: Instance, calling: Calling, call: Call, times: int) -> float:
    before = await instance.cpu_seconds()
    await calling(instance, call, times)
    return (await instance.cpu_seconds() - before) * 1000 / times


async def _latency_ms(instance: Instance) -> float:
    await instance.call(READ)
    first = instance.functions[0]
    return (first.answered - first.invoked) * 1000


def _peaks(instance: Instance) -> dict[str, float]:
    return {function.program.name: function.peak_mib() for function in instance.functions}


def _chain(log: list[Exchange]) -> list[str]:
    """The longest chain of requests in which each began after the one before had ended. An Invoke
    encloses its function's requests, and adds a round trip to them."""
    chain, free_at = [], 0.0
    for seen in sorted(log, key=lambda seen: seen.ended):
        if seen.operation == INVOKE:
            chain.append(seen)
        elif seen.began >= free_at:
            chain.append(seen)
            free_at = seen.ended
    return [seen.operation for seen in sorted(chain, key=lambda seen: seen.began)]


def _check_logged(instance: Instance, at_least: int) -> None:
    for function in instance.functions:
        lines = function.output().splitlines()
        if sum(json.dumps(READ.tool) in line for line in lines) < at_least:
            raise BenchError(f"{function.program.name} did not log every call")
