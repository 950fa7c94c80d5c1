"""docs/configuration.md has the settings that `atf config check` takes, with their defaults.

Each Markdown table names its TOML table in its first heading. A Default cell starts with a TOML
value in backticks, with "required", with "optional" for a table that has rows of its own, with
"on" or "off" for an API, or with other words if the code has no value. It says "by profile" if a
profile sets it.
"""

import copy
import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
URL = "https://id.example.com"
SMALLEST = {
    "issuers": [
        {
            "issuer": URL,
            "agent": {"audience": "agents"},
            "user_context": {"audience": "users"},
            "approver": {"audience": "console", "clients": ["console"]},
        }
    ],
    "agents": {"an-agent": {}},
    "gateway": {
        "url": URL,
        "token_url": URL,
        "clients": {
            it: it for it in ("token_exchange", "upstream_read", "ordering", "payment_write")
        },
    },
    "console": {"issuer": URL, "client_id": "console"},
}
PLACEHOLDERS = {
    "<name>": "an-agent",
    "<kind>": "user_context",
    "<API>": "TMF622",
    "<currency>": "EUR",
    "<intent>": "an_intent",
}
LISTS = ("issuers", "approvers")
# What a table must hold once it is there, for those that the smallest file lacks.
SMALLEST_OF = {
    "refunds.approvers": {"role": "a-role", "limit": {"EUR": "1"}},
    "refunds.automatic.<currency>": {"per_order": "1", "per_customer": "1", "per_agent": "1"},
    "connector.routes.<intent>": {
        "capability": "a.capability",
        "recipient": "an-executor",
        "scopes": ["orders:read"],
        "url": URL,
        "task_schema": {},
        "result_schema": {},
    },
}


def documented():
    """Each setting's Default cell, by its TOML table and its name."""
    tables = {}
    page = (ROOT / "docs/configuration.md").read_text()
    for heading, rows in re.findall(r"^\| (.+?) \|.*\n\|[-|]+\n((?:\|.*\n)+)", page, re.M):
        name = "" if heading == "At the top level" else heading.removeprefix("In ").strip("`[]")
        settings = tables.setdefault(name, {})
        for row in rows.splitlines():
            setting, default = row.split(" | ")[:2]
            assert setting.strip("|` ") not in settings, f"{setting} stands twice in [{name}]"
            settings[setting.strip("|` ")] = default
    return tables


TABLES = documented()
each_table = pytest.mark.parametrize("table", TABLES, ids=lambda it: it or "top")


def inside(config, table):
    """The part of a configuration that the page calls `table`, added if it is missing."""
    for name in filter(None, table.split(".")):
        if name in LISTS:
            config = config.setdefault(name, [{}])[0]
        else:
            config = config.setdefault(PLACEHOLDERS.get(name, name), {})
    return config


def smallest(table, **settings):
    config = copy.deepcopy(SMALLEST)
    inside(config, table).update(SMALLEST_OF.get(table, {}) | settings)
    return config


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value)


def check(config):
    return subprocess.run(
        [Path(os.environ["ATF_BINARIES"]) / "atf", "--json", "config", "check", "/dev/stdin"],
        input="".join(f"{key} = {as_toml(it)}\n" for key, it in config.items()),
        capture_output=True,
        text=True,
        timeout=60,
    )


def resolved(config):
    done = check(config)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["config"]


@each_table
def test_the_page_has_the_settings_that_the_code_takes(table):
    refusal = check(smallest(table, no_such_setting=0))
    listed = (refusal.stdout + refusal.stderr).partition("`no_such_setting`, expected")[2]

    assert set(TABLES[table]) == set(re.findall(r"`(\w+)`", listed))


@each_table
def test_each_default_is_the_codes(table):
    left_out = resolved(smallest(table))
    given, found = inside(smallest(table), table), inside(copy.deepcopy(left_out), table)
    values = {}

    for setting, default in TABLES[table].items():
        if value := re.match(r"`(.+?)`", default):
            values |= tomllib.loads(f"{setting} = {value[1]}")
        elif default in ("on", "off"):
            assert found[setting]["enabled"] == (default == "on"), setting
        elif default.startswith("optional"):
            rows = rf"({table.replace('<API>', '.*')}\.)?{setting}(\.<\w+>)?"
            assert any(re.fullmatch(rows, it) for it in TABLES), f"{setting} has no rows"
        elif setting not in given and "by profile" not in default:
            assert found.get(setting) in (None, "", [], {}), f"{setting} has a default"

    # Some defaults are not printed. Writing one out must change nothing all the same.
    assert not values.keys() & given.keys()
    written_out = resolved(smallest(table, **values))
    assert inside(copy.deepcopy(written_out), table) == found
    assert written_out == left_out


@each_table
def test_the_required_settings_are_those_that_cannot_be_left_out(table):
    required = {it for it, default in TABLES[table].items() if default.startswith("required")}
    # An issuer needs some of these kinds, and no particular one.
    kinds = {it for it, default in TABLES[table].items() if default == "not trusted"}
    needed = set()

    for setting in inside(smallest(table), table).keys() - kinds:
        config = smallest(table)
        del inside(config, table)[setting]
        if check(config).returncode != 0:
            needed.add(setting)

    assert required == needed


@pytest.mark.parametrize("table", [it for it in TABLES if it.startswith("apis.")])
def test_the_page_says_which_defaults_a_profile_sets(table):
    in_profiles = set()
    for profile in ("v4", "v5", "servicenow"):
        apis = tomllib.loads((ROOT / f"shared/domain/profiles/{profile}.toml").read_text())
        for api in list(apis):
            in_profiles |= inside({"apis": apis}, table.replace("<API>", api)).keys()

    assert {it for it, default in TABLES[table].items() if "by profile" in default} == in_profiles
