"""When to repaint: events come by the thousand, and the coordinator shares the event loop."""

import asyncio
import contextlib
import time
from collections.abc import Callable

_SHORTEST_PAUSE = 0.1
_LONGEST_PAUSE = 1.0
"""The clocks on screen show seconds."""
_REST_PER_WORK = 5


class Pacer:
    def __init__(self, paint: Callable[[], None]) -> None:
        self._paint = paint
        self._stale = asyncio.Event()

    def nudge(self) -> None:
        self._stale.set()

    async def run(self) -> None:
        while True:
            self._stale.clear()
            started = time.thread_time()
            self._paint()
            # A huge run is painted less often, so that keys and agents still get their turn.
            await asyncio.sleep(max(_SHORTEST_PAUSE, (time.thread_time() - started) * _REST_PER_WORK))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_PAUSE - _SHORTEST_PAUSE):
                    await self._stale.wait()
