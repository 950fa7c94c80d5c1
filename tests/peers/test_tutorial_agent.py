"""docs/tutorial-agent.md, followed from `make up` to `make down`."""

import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from pages import Shell, assert_shows, blocks, steps
from sandbox import BINARIES, ROOT, fetch

PAGE = "tutorial-agent.md"
# This block needs a package index. The suite's own environment has the same package.
INSTALLING = "python3 -m venv .tools/agent\n. .tools/agent/bin/activate\npip install mcp\n"
LINKED = ("Makefile", "template.yaml", "statemachines", "examples", "infra/sandbox", ".tools")


def four_free_ports():
    """The first of four in a row, below those that the system hands out by itself."""
    for first in range(20000 + os.getpid() % 2000 * 4, 32000, 4):
        with ExitStack() as held:
            try:
                for port in range(first, first + 4):
                    held.enter_context(socket.create_server(("127.0.0.1", port)))
            except OSError:
                continue
            return first
    pytest.fail("no four ports in a row are free")


@pytest.fixture
def shell(tmp_path):
    """In a folder like the archive's: nothing is built, and a sandbox that is up is left alone."""
    (tmp_path / "infra").mkdir()
    (tmp_path / "bin").symlink_to(BINARIES)
    for name in LINKED:
        (tmp_path / name).symlink_to(ROOT / name)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for_make = {"PORT": str(four_free_ports()), "PROFILE": "v4", "MAKEFLAGS": ""}
    opened = Shell(tmp_path, os.environ | for_make | {"PATH": path})
    yield opened
    opened.run("make down")


def test_the_tutorial_places_one_order_and_only_after_the_approval(shell):
    console = str(int(shell.variables["PORT"]) + 1)
    *working, stopping = steps(PAGE, {"8471": console}, [INSTALLING])
    orders = []

    for step in working:
        printed = shell.run(step.commands)
        assert_shows(printed, step.output)
        if simulator := shell.variables.get("ATF_SIM_URL"):
            orders.append((step, fetch("GET", f"{simulator}/_sim/orders")))
    refusal = shell.run("python examples/order_agent.py order Fibre 500")
    assert_shows(shell.run(stopping.commands), stopping.output)

    [drafted] = [held for step, held in orders if "draft_order" in step.output]
    at_first, at_last = orders[0][1], orders[-1][1]
    assert len(drafted) == len(at_first)
    [placed] = [it for it in at_last if it["id"] not in {order["id"] for order in at_first}]
    assert [it["productOffering"]["id"] for it in placed["productOrderItem"]] == ["offer-mobile-l"]
    assert placed["id"] in printed and placed["externalId"] in printed
    assert "Call check_availability first." in refusal


def test_the_page_quotes_the_example_as_it_is():
    [quoted] = blocks(PAGE, "python")

    assert quoted in (ROOT / "examples/order_agent.py").read_text()
