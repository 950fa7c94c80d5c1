"""Measures the facade's functions beside two Python Lambdas and a bare Rust one. Needs Linux.

A missed target is reported and is no error. A wrong reply ends the run.
"""

import argparse
import asyncio
import gc
import json
import signal
import sys
from dataclasses import asdict
from pathlib import Path

import calls
import facade
import records
import report
import stubs
import targets
from measures import READ, Bench
from runtime import BenchError
from subjects import Subjects
from targets import Figures


def main() -> None:
    options = _options()
    if sys.platform != "linux":
        sys.exit("The benchmark reads /proc, so it needs Linux.")
    setting = report.machine() | {
        "Functions": str(options.functions),
        "Rounds": str(options.rounds),
    }
    try:
        figures = asyncio.run(_measure(options))
    except (BenchError, FileNotFoundError) as error:
        sys.exit(str(error))
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit("Interrupted.")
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
    parser.add_argument("--only", choices=["ours"], help="leave out the peers and the floor")
    parser.add_argument(
        "--rounds", type=int, default=15, metavar="N", help="samples of each time (default: 15)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample here")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


async def _measure(options: argparse.Namespace) -> Figures:
    # Like an interrupt, a termination unwinds the run, which stops every function.
    if run := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, run.cancel)
    atf = options.atf.resolve()
    async with stubs.start(atf) as (backends, issuer):
        bench = Bench(backends, issuer, options.rounds)
        subjects = Subjects(options.functions, backends.url)
        direct, mcp = subjects.ours()
        orders = subjects.order_status()
        compared = [direct, mcp, *([] if options.only else subjects.baselines())]
        # A full collection in the stubs would count towards whoever was waiting for a reply.
        gc.freeze()

        _progress("cold starts")
        cold = await bench.cold(compared)
        _progress("warm calls")
        warm = await bench.warm(compared)
        _progress("limits, sizes and scaling")
        # Over MCP a call passes through both functions, so this finds the peak of each.
        limits = await bench.at_limits(mcp)
        small_order = calls.order_status(records.TYPICAL_ORDER)
        sizes = {
            f"{READ.customer.size} products": await bench.sizes(direct, READ),
            f"an order of {small_order.customer.size} items": await bench.sizes(
                orders, small_order
            ),
        }
        lists = map(calls.too_many_products, (records.FEW_RECORDS, records.MANY_RECORDS))
        items = map(calls.order_status, (records.FEW_ITEMS, records.MANY_ITEMS))
        scaling = {
            "records": await bench.scaling(direct, *lists),
            "order items": await bench.scaling(orders, *items),
        }
        _progress("searches")
        searches = {size: await bench.search(subjects.offers(), size) for size in (2000, 20_000)}
    return Figures(cold, warm, limits, facade.catalogue_bytes(atf), sizes, scaling, searches)


def _progress(stage: str) -> None:
    print(f"Measuring {stage}.", file=sys.stderr)


if __name__ == "__main__":
    main()
