"""Measures the facade's functions beside two Python Lambdas and a bare Rust one. Needs Linux.

A missed target is reported and is no error. A wrong reply ends the run.
"""

import argparse
import asyncio
import gc
import json
import selectors
import signal
import sys
from collections.abc import Coroutine
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import report
import stages
import stubs
import targets
from measures import Bench
from runtime import BenchError
from stages import STAGES, Run
from subjects import Subjects
from targets import Figures

T = TypeVar("T")

QUICK_STAGES, QUICK_ROUNDS, ROUNDS = ["cold", "warm"], 5, 15


def main() -> None:
    options = _options()
    if sys.platform != "linux":
        sys.exit("The benchmark reads /proc, so it needs Linux.")
    if options.busy:
        return _run(_keep_busy(options))
    setting = report.machine() | {
        "Functions": str(options.functions),
        "Rounds": str(options.rounds),
    }
    figures = _run(_measure(options))
    rows = targets.rows(figures)
    print(report.markdown(figures, rows, setting))
    if options.json:
        whole = {"setting": setting, "targets": [asdict(row) for row in rows], **asdict(figures)}
        options.json.write_text(json.dumps(whole, indent=2) + "\n")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--functions",
        type=Path,
        required=True,
        metavar="DIR",
        help="holds each function as NAME/bootstrap or NAME",
    )
    parser.add_argument("--atf", type=Path, required=True, metavar="FILE", help="the atf command")
    parser.add_argument(
        "--only",
        choices=["ours", "rust"],
        help="ours leaves out the peers and the floor, and rust the peers",
    )
    parser.add_argument(
        "--stages",
        nargs="+",
        choices=list(STAGES),
        metavar="STAGE",
        help=f"measure only these, of: {', '.join(STAGES)}",
    )
    parser.add_argument(
        "--rounds", type=int, metavar="N", help=f"samples of each time (default: {ROUNDS})"
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"default to --stages {' '.join(QUICK_STAGES)} --rounds {QUICK_ROUNDS}",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample here")
    profiling = parser.add_argument_group("profiling")
    profiling.add_argument(
        "--busy",
        type=int,
        metavar="SECONDS",
        help="only print a warm tool's process id and keep calling it, for `perf record -p`",
    )
    profiling.add_argument("--mcp", action="store_true", help="call it through the adapter")
    profiling.add_argument("--new-sessions", action="store_true", help="one for each call")
    options = parser.parse_args()
    options.stages = options.stages or (QUICK_STAGES if options.quick else list(STAGES))
    if options.rounds is None:
        options.rounds = QUICK_ROUNDS if options.quick else ROUNDS
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    # Tokens last an hour.
    if options.busy is not None and not 1 <= options.busy <= 1800:
        parser.error("--busy must be from 1 to 1800")
    if (options.mcp or options.new_sessions) and not options.busy:
        parser.error("--mcp and --new-sessions need --busy")
    return options


def _run(work: Coroutine[None, None, T]) -> T:
    # epoll rounds each wait up to a millisecond, which would lengthen the delayed round trips.
    loop = asyncio.SelectorEventLoop(selectors.SelectSelector())
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        try:
            return runner.run(_until_terminated(work))
        except (BenchError, FileNotFoundError) as error:
            sys.exit(str(error))
        except (KeyboardInterrupt, asyncio.CancelledError):
            sys.exit("Interrupted.")


async def _until_terminated(work: Coroutine[None, None, T]) -> T:
    # Like an interrupt, a termination unwinds the run, which stops every function.
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    return await work


async def _measure(options: argparse.Namespace) -> Figures:
    atf = options.atf.resolve()
    async with stubs.start(atf) as backends:
        run = Run(Bench(backends, options.rounds), options.functions, atf, options.only)
        # A full collection in the stubs would count towards whoever was waiting for a reply.
        gc.freeze()
        return await run.measure(options.stages)


async def _keep_busy(options: argparse.Namespace) -> None:
    async with stubs.start(options.atf.resolve()) as backends:
        subjects = Subjects(options.functions, backends)
        subject = subjects.mcp() if options.mcp else subjects.direct()
        await stages.keep_busy(subject, backends, options.busy, options.new_sessions)


if __name__ == "__main__":
    main()
