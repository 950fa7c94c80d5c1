"""One function's process, the Lambda Runtime API that feeds it, and what the kernel counts."""

import asyncio
import ctypes
import subprocess
import tempfile
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from loopback import Reply, Request, serve

TIMEOUT_SECONDS = 28


class BenchError(Exception):
    """Something that would make a figure meaningless."""


@dataclass(frozen=True)
class Program:
    name: str
    command: list[str]
    environment: dict[str, str]


class Function:
    """As on Lambda, the process starts when its first event arrives."""

    def __init__(self, program: Program, home: Path) -> None:
        self.program = program
        self.address = ""
        self.started = 0.0
        self.first_poll = 0.0
        self.invoked = 0.0
        self.answered = 0.0
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._events: asyncio.Queue[Reply] = asyncio.Queue()
        self._results: asyncio.Queue[Request] = asyncio.Queue()
        self._idle = asyncio.Event()

    async def invoke(self, event: bytes) -> bytes:
        headers = {
            "Lambda-Runtime-Aws-Request-Id": str(uuid.uuid4()),
            "Lambda-Runtime-Deadline-Ms": str(int((time.time() + TIMEOUT_SECONDS) * 1000)),
            "Lambda-Runtime-Invoked-Function-Arn": (
                f"arn:aws:lambda:eu-west-1:000000000000:function:{self.program.name}"
            ),
        }
        self.invoked = time.perf_counter()
        self._events.put_nowait(Reply(event, headers=headers))
        if self._process is None:
            self._start()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                result = await self._results.get()
        except TimeoutError:
            raise self._failure("gave no answer") from None
        if not result.path.endswith("/response"):
            raise self._failure(f"failed: {result.body.decode()}")
        return result.body

    async def cpu_seconds(self) -> float:
        """User and system time of every thread, living or ended, once the function is at rest."""
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await self._idle.wait()
        # The kernel adds a thread's last slice when it blocks, just after it has asked for work.
        await asyncio.sleep(0.002)
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid(), ctypes.byref(clock)):
            raise self._failure("has no CPU clock")
        return time.clock_gettime(clock.value)

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid()}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def pid(self) -> int:
        if self._process is None or self._process.poll() is not None:
            raise BenchError(f"{self.program.name} is not running")
        return self._process.pid

    def output(self) -> str:
        return (self._home / "output").read_text(errors="replace")

    async def answer(self, request: Request) -> Reply:
        """The Runtime API."""
        if not request.path.endswith("/invocation/next"):
            self.answered = time.perf_counter()
            self._results.put_nowait(request)
            return Reply(b'{"status":"OK"}', 202)
        self.first_poll = self.first_poll or time.perf_counter()
        self._idle.set()
        event = await self._events.get()
        self._idle.clear()
        return event

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        # Nothing is inherited, so no proxy, profile or real credential can reach a function.
        environment = self.program.environment | {
            "HOME": str(self._home),
            "LANG": "C.UTF-8",
            "AWS_LAMBDA_RUNTIME_API": self.address,
            "AWS_LAMBDA_FUNCTION_NAME": self.program.name,
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
            "AWS_LAMBDA_LOG_GROUP_NAME": "bench",
            "AWS_LAMBDA_LOG_STREAM_NAME": "bench",
        }
        with (self._home / "output").open("wb") as output:
            self.started = time.perf_counter()
            self._process = subprocess.Popen(
                self.program.command,
                env=environment,
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def _failure(self, problem: str) -> BenchError:
        return BenchError(f"{self.program.name} {problem}\n{self.output()[-2000:]}")


@asynccontextmanager
async def deploy(program: Program) -> AsyncIterator[Function]:
    async with AsyncExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="atf-bench-"))
        function = Function(program, Path(home))
        function.address = await stack.enter_async_context(serve(function.answer))
        stack.callback(function.stop)
        yield function
