"""Sending results straight to a bucket, by URLs that the coordinator issued ahead."""

from __future__ import annotations

import collections
import gzip
import hashlib
import time

from perftui_agent import BUNDLE_FORMAT
from perftui_agent.ledger import Ledger
from perftui_agent.stubs.agent_pb2 import Upload, UploadSlot

_BUNDLE_SECONDS = 3.0
_BUNDLE_BYTES = 32 * 2**20
_PUT_TIMEOUT = 10.0
_ALONE_PACE = 600.0


class Uploader:
    """`upload_if_due` runs between tasks, on the worker's thread."""

    def __init__(self, ledger: Ledger) -> None:
        self.slots: collections.deque[UploadSlot] = collections.deque()
        self.attempts: list[Upload] = []
        """Those with a result that is not settled yet, oldest first."""
        self._ledger = ledger
        self._not_before = 0.0
        self._pause = 30.0
        self._last = time.monotonic()

    def upload_if_due(self, idle: bool, attended: bool) -> bool:
        """Whether it tried."""
        now = time.monotonic()
        # With nobody to issue more URLs, the last few must last until the work is done.
        pace = _BUNDLE_SECONDS if attended else _ALONE_PACE / max(len(self.slots), 1)
        keeps_last_slot = not attended and len(self.slots) == 1
        waits = not idle and (now - self._last < pace or keeps_last_slot)
        if waits or not self.slots or now < self._not_before:
            return False
        results = self._ledger.read(self._unsent(), _BUNDLE_BYTES)
        if not results:
            return False
        slot = self.slots.popleft()
        data = gzip.compress(b"\n".join([b'{"format":%d}' % BUNDLE_FORMAT, *results.values(), b""]), 6)
        error = _put(slot.url, data)
        md5 = hashlib.md5(data, usedforsecurity=False).hexdigest()
        attempt = Upload(object=slot.object, tasks=results, size=len(data), md5=md5, error=error)
        self.attempts = [*self.attempts, attempt]
        self._last = time.monotonic()
        if error:
            self._not_before = self._last + self._pause
            self._pause = min(2 * self._pause, 3600.0)
        return True

    def _unsent(self) -> list[str]:
        unsettled = self._ledger.unsettled()
        waiting = set(unsettled)
        self.attempts = [attempt for attempt in self.attempts if not waiting.isdisjoint(attempt.tasks)]
        sent = {task for attempt in self.attempts if not attempt.error for task in attempt.tasks}
        return [task for task in unsettled if task not in sent]


def _put(url: str, data: bytes) -> str:
    """What went wrong, in words that never hold the URL, which is a secret."""
    # Imported late: TLS costs memory that an agent with a folder store never needs.
    import http.client
    import urllib.error
    import urllib.request

    headers = {"Content-Type": "application/gzip", "Content-Range": f"bytes 0-{len(data) - 1}/{len(data)}"}
    try:
        request = urllib.request.Request(url, data, headers, method="PUT")
        with urllib.request.urlopen(request, timeout=_PUT_TIMEOUT):
            return ""
    except urllib.error.HTTPError as error:
        error.close()
        return f"the bucket answered HTTP {error.code}"
    except urllib.error.URLError as error:
        return f"the bucket is out of reach ({getattr(error.reason, 'strerror', None) or 'no answer'})"
    except (OSError, ValueError, http.client.HTTPException) as error:
        return f"the upload broke off ({type(error).__name__})"
