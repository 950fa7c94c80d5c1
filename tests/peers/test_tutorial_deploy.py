"""docs/tutorial-deploy.md on the emulator, with the simulator as the gateway and the provider."""

import json
import os
import re
import tomllib

import pytest
from pages import Shell, assert_shows, steps
from sandbox import BINARIES, ROOT, aws

PAGE = "tutorial-deploy.md"
TEXT = (ROOT / "docs" / PAGE).read_text()
# These need a real account, or make a release build. Every other block is run.
NOT_RUN = [
    "export AWS_REGION=eu-west-1 AWS_DEFAULT_REGION=eu-west-1\n",
    "python3 -m venv .tools/release\n"
    ". .tools/release/bin/activate\n"
    "pip install --requirement infra/requirements-release.txt\n"
    "sam build\n"
    "cargo install --locked --path infra/cli\n",
    "sam deploy --stack-name atf --resolve-s3 --capabilities CAPABILITY_IAM\n",
]
# The page's table of clients: each one's id by the name of its secret.
CLIENTS = {name: client for client, name in re.findall(r"^\| `(.+?)` .* `(\w+)` \|$", TEXT, re.M)}


@pytest.fixture
def shell(sandbox, tmp_path):
    """In the archive's folder, beside a stack that has no configuration and no client's secret."""
    stack = aws("cloudformation", sandbox.emulator_url).describe_stacks(StackName="atf")
    outputs = {it["OutputKey"]: it["OutputValue"] for it in stack["Stacks"][0]["Outputs"]}
    dynamodb, table = aws("dynamodb", sandbox.emulator_url), outputs["ControlTableName"]
    keys = [
        it["AttributeName"] for it in dynamodb.describe_table(TableName=table)["Table"]["KeySchema"]
    ]
    for item in dynamodb.scan(TableName=table)["Items"]:
        dynamodb.delete_item(TableName=table, Key={key: item[key] for key in keys})
    # A secret cannot lose its value again, so each gets one that the provider refuses.
    for name in ("token_exchange", "upstream_read", "ordering", "payment_write", "oidc_client"):
        sandbox.set_secret(name, "not stored yet")

    (tmp_path / "bin").symlink_to(BINARIES)
    # `ATF_URL` stands in for `AgentUrl`, which names a host at AWS even on the emulator. Without
    # `ATF_SIM_URL`, `atf` has only the tokens that the page gives it.
    variables = {
        name: value
        for name, value in sandbox.variables.items()
        if name.startswith("AWS_") or name in ("ATF_URL", "no_proxy")
    }
    return Shell(tmp_path, variables | {"PATH": os.environ["PATH"]})


def follow(shell, commands):
    """Run a block, and paste a client's secret wherever the reader does."""
    if commands.startswith("atf secret set"):
        return "".join(
            shell.run(line, f"sandbox-secret-of-{CLIENTS[line.split()[-1]]}\n")
            for line in commands.splitlines()
        )
    return shell.run(commands, "sandbox-secret-of-support-agent\n")


def test_the_tutorial_takes_an_unconfigured_stack_to_a_read_from_the_gateway(sandbox, shell):
    tokens = sandbox.simulator("tokens", {"userScope": "products:read"})
    the_readers_own = {
        "https://login.example.net": sandbox.simulator_url,
        "https://tmf.example.net": sandbox.simulator_url,
        "<the token>": tokens["userContext"],
    }
    *preparing, calling = steps(PAGE, the_readers_own, NOT_RUN)
    refused = sandbox.atf("call", "get_customer_products", exit_code=1)

    for step in preparing:
        assert_shows(follow(shell, step.commands), step.output)
        # An address that the page fails to replace must not be contacted by the next step.
        if (file := shell.folder / "atf.toml").exists():
            assert "https://" not in json.dumps(tomllib.loads(file.read_text()))
    seen_before = len(sandbox.simulator("requests"))
    printed = follow(shell, calling.commands)

    assert refused["error"]["category"] == "temporarily_unavailable"
    assert_shows(printed, calling.output)
    assert {it["status"] for it in json.loads(printed)["products"]} == {"active"}
    assert "TMF637" in {it["api"] for it in sandbox.simulator("requests")[seen_before:]}
    assert {it["method"] for it in sandbox.simulator("requests")} == {"GET"}
    written = tomllib.loads(file.read_text())
    console = {"oidc_client": written["console"]["client_id"]}
    assert written["gateway"]["clients"] | console == CLIENTS


def test_the_blocks_that_are_not_run_name_files_that_exist():
    requirements, package = re.findall(r"--(?:requirement|path) (\S+)", "".join(NOT_RUN))

    assert re.search(r"^aws-sam-cli==", (ROOT / requirements).read_text(), re.M)
    assert re.search(r"^cargo-lambda==", (ROOT / requirements).read_text(), re.M)
    assert tomllib.loads((ROOT / package / "Cargo.toml").read_text())["package"]["name"] == "atf"


def test_the_parameters_outputs_and_make_targets_that_the_page_names_exist():
    template = (ROOT / "template.yaml").read_text()
    sections = re.findall(r"^(?:Parameters|Outputs):\n(.*?)(?=^\w|\Z)", template, re.DOTALL | re.M)
    makefiles = (ROOT / "Makefile").read_text() + (ROOT / "infra/develop.mk").read_text()

    names = set(re.findall(r"`((?:[A-Z][a-z]+){2,})`", TEXT))
    targets = set(re.findall(r"`make ([a-z-]+)`", TEXT))

    assert names and names <= set(re.findall(r"^  (\w+):", "".join(sections), re.M))
    assert targets and targets <= set(re.findall(r"^([a-z-]+):", makefiles, re.M))
