"""The tunnel's process."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Coroutine
from typing import Any

from ...core.errors import TransportError, plain
from .messages import Orders, Status

_GAMES_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # they reach us too, and it needs us for its goodbye
_LAST_BYTES_S = 0.2  # for the game's goodbye to get through


async def _until_the_game_goes(work: Coroutine[Any, Any, None]) -> None:
    working = asyncio.create_task(work)
    gone = asyncio.create_task(asyncio.to_thread(sys.stdin.read))
    await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
    if working.done():
        working.result()
        return
    await asyncio.sleep(_LAST_BYTES_S)
    working.cancel()
    await asyncio.wait([working])


async def _serve(orders: Orders) -> None:
    import iroh

    from .endpoint import Reporter, survey
    from .guest import GuestEnd
    from .host import HostEnd

    reporter = Reporter()
    try:
        if orders.role == "host":
            await _until_the_game_goes(HostEnd(orders, reporter).run())
        elif orders.role == "guest":
            await _until_the_game_goes(GuestEnd(orders, reporter).run())
        else:
            await survey(orders, reporter)
    except iroh.IrohError as error:
        raise TransportError(f"cannot open a connection to the internet: {plain(error.message())}") from error


def main() -> None:
    for number in signal.Signals:
        if number.name in _GAMES_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    orders = Orders(**json.loads(sys.stdin.readline()))
    try:
        asyncio.new_event_loop().run_until_complete(_serve(orders))
    except TransportError as error:
        Status(failure=str(error)).send()
    except (ImportError, OSError) as error:
        Status(failure=f"the package 'iroh', which playing by code needs, cannot run here: {plain(error)}").send()
    except Exception as error:
        Status(failure=f"the connection to the internet failed: {plain(repr(error))}").send()
    os._exit(0)  # iroh's threads call into Python, and must not find it half shut down


if __name__ == "__main__":
    main()
