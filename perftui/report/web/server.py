"""The HTTP server of `perftui serve`, which shows a published site to this machine only."""

import contextlib
import errno
import re
import socketserver
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from perftui.model.errors import UsageError
from perftui.report.web.chunks import KEY_PATTERN

# Any port is accepted, so that an SSH tunnel works.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_PAGE_OR_CHUNK = re.compile(rf"/(index\.html|data/{KEY_PATTERN}\.js)?(\?.*)?")
_LATEST = re.compile(rf"/latest\?known=({KEY_PATTERN})?")


class Latest(NamedTuple):
    """The newest state of a site that follows new results."""

    key: str = ""
    """A hash of `data`."""
    data: bytes = b""
    """The page's index, as JSON."""
    problem: str = ""
    """Why the site could not be updated, or ""."""


class SiteServer(socketserver.ThreadingTCPServer):
    """An HTTP server on 127.0.0.1 for the `index.html` and the data files of a published site."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, folder: Path, port: int, latest: Callable[[], Latest] | None = None) -> None:
        """With `latest`, an open page can ask for the site's newest state."""
        self.folder = folder
        self.latest = latest
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            why = "it is taken" if error.errno == errno.EADDRINUSE else error.strerror
            raise UsageError(
                f"Can't listen on port {port}: {why}. Give --port another number, or 0 for any free port."
            ) from error

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/"


class _Handler(BaseHTTPRequestHandler):
    server: SiteServer
    timeout = 60

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # A browser may disconnect at any time.
            super().handle()

    def do_GET(self) -> None:
        self.wfile.write(self._respond())

    def do_HEAD(self) -> None:
        self._respond()

    def _respond(self) -> bytes:
        """Send the status and the headers, and return the body."""
        # Without this check, any web page could read the site by pointing its own host name at this machine.
        if not _LOCAL_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.url} instead")
            return b""
        if self.server.latest and (asked := _LATEST.fullmatch(self.path)):
            return self._respond_with_latest(self.server.latest(), asked[1])
        found = _PAGE_OR_CHUNK.fullmatch(self.path)
        name = found and (found[1] or "index.html")
        try:
            body = (self.server.folder / name).read_bytes() if name else None
        except OSError:
            body = None
        if body is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return b""
        if name == "index.html":
            return self._send(body, "text/html", "no-cache")
        return self._send(body, "text/javascript", "max-age=31536000, immutable")

    def _respond_with_latest(self, latest: Latest, known: str | None) -> bytes:
        """Respond with the site's state. Its index is left out if the page has it already."""
        index = None if latest.key == known else msgspec.Raw(latest.data)
        body = msgspec.json.encode({"key": latest.key, "problem": latest.problem, "index": index})
        return self._send(body, "application/json", "no-store")

    def _send(self, body: bytes, content_type: str, caching: str) -> bytes:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", caching)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.end_headers()
        return body

    def log_message(self, format: str, *args: Any) -> None:
        pass
