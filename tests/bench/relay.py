"""A TCP relay that makes each round trip take longer, the handshakes' too.

The whole delay falls on the way to the server, which a client cannot tell from half each way.
"""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial

from loopback import listen

CHUNK_BYTES = 256 * 1024


def relay(address: str, round_trip_seconds: float) -> AbstractAsyncContextManager[str]:
    """Stands before the loopback server at `address`, and gives its own `host:port`."""
    return listen(partial(_join, address, round_trip_seconds))


async def _join(
    address: str, delay: float, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter
) -> None:
    host, port = address.split(":")
    # Each chunk with the time when it is due. An empty one is the end.
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def receive() -> None:
        # The kernel completes TCP's handshake at once, so the first bytes wait for that as well.
        wait = 2 * delay
        with suppress(ConnectionError):
            while chunk := await from_client.read(CHUNK_BYTES):
                under_way.put_nowait((time.monotonic() + wait, chunk))
                wait = delay
        under_way.put_nowait((0, b""))

    async def deliver() -> None:
        while True:
            due, chunk = await under_way.get()
            if not chunk:
                return to_server.close()
            await asyncio.sleep(due - time.monotonic())
            to_server.write(chunk)

    async def send_back() -> None:
        with suppress(ConnectionError):
            while chunk := await from_server.read(CHUNK_BYTES):
                to_client.write(chunk)
                await to_client.drain()
        to_client.close()

    async with asyncio.TaskGroup() as directions:
        directions.create_task(receive())
        from_server, to_server = await asyncio.open_connection(host, int(port))
        directions.create_task(deliver())
        try:
            await send_back()
        finally:
            to_server.close()
