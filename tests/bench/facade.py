"""What the benchmark learns from the `atf` command."""

import json
import subprocess
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from loopback import compact
from runtime import BenchError

SANDBOX = Path(__file__).parents[2] / "infra/config/sandbox.toml"


def applied_configuration(atf: Path, blanks: dict[str, str]) -> str:
    """The body of the control table's `config` item."""
    text = Path(__file__).with_name("atf.toml").read_text()
    for name, value in blanks.items():
        text = text.replace("{{" + name + "}}", value)
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(text)
        file.flush()
        config = _ask(atf, "config", "check", file.name)["config"]
    return compact({"format": 2, "number": 1, "config": config}).decode()


def catalogue_bytes(atf: Path) -> int:
    """For the sandbox's agent that is told most."""
    shown, tools = ("name", "description", "inputSchema"), _ask(atf, "tools")

    def told(scopes: list[str]) -> int:
        own = (tool for tool in tools if set(tool["scopes"]) <= set(scopes))
        return len(compact([{part: tool[part] for part in shown} for tool in own]))

    return max(told(it["scopes"]) for it in tomllib.loads(SANDBOX.read_text())["agents"].values())


def _ask(atf: Path, *arguments: str) -> Any:
    done = subprocess.run(
        [atf, "--json", *arguments],
        env={"AWS_EC2_METADATA_DISABLED": "true"},
        capture_output=True,
        text=True,
        timeout=30,
    )
    if done.returncode:
        raise BenchError(f"`atf {' '.join(arguments)}` failed: {done.stdout}{done.stderr}")
    return json.loads(done.stdout)
