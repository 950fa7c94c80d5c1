"""Put a Python function into a running sandbox, as the one executor that its stack may invoke."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError
from deploy import EXECUTOR, DeployError, Emulator

NAME = EXECUTOR.rpartition(":")[2]
TRUST = {
    "Effect": "Allow",
    "Action": "sts:AssumeRole",
    "Principal": {"Service": "lambda.amazonaws.com"},
}


def add(emulator: Emulator, folder: Path, handler: str, variables: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(shutil.make_archive(f"{scratch}/package", "zip", folder)).read_bytes()
    functions, iam = emulator.functions, emulator.iam
    try:
        role = iam.get_role(RoleName=NAME)
        functions.delete_function(FunctionName=NAME)
    except iam.exceptions.NoSuchEntityException:
        trust = json.dumps({"Version": "2012-10-17", "Statement": [TRUST]})
        role = iam.create_role(RoleName=NAME, AssumeRolePolicyDocument=trust)
    functions.create_function(
        FunctionName=NAME,
        Runtime=f"python3.{sys.version_info.minor}",
        Role=role["Role"]["Arn"],
        Handler=handler,
        Code={"ZipFile": package},
        Timeout=20,
        Environment={"Variables": variables},
    )
    functions.get_waiter("function_active_v2").wait(FunctionName=NAME)


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Create or replace the function {NAME!r}.")
    parser.add_argument("folder", type=Path, help="its code, with the packages that it imports")
    parser.add_argument("handler", help="such as executor.handler")
    parser.add_argument("variables", nargs="*", help="the names of variables to pass on to it")
    args = parser.parse_args()
    if not args.folder.is_dir():
        parser.error(f"{args.folder} is no folder")
    for name in ["AWS_ENDPOINT_URL", *args.variables]:
        if name not in os.environ:
            parser.error(f"{name} is not set")
    variables = {name: os.environ[name] for name in args.variables}
    try:
        add(Emulator(os.environ["AWS_ENDPOINT_URL"]), args.folder, args.handler, variables)
    except (DeployError, BotoCoreError, ClientError) as error:
        sys.exit(f"cannot add the executor: {error}")
    print(f'Added. A route reaches it with function = "{NAME}".')


if __name__ == "__main__":
    main()
