"""Assembling the HTML of a web page.

Its styles and its script are inline, and its Content-Security-Policy blocks content from other sites.
"""

import base64
import hashlib
import html
import json
import re
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

from perftui.report.web.chunks import literal

_ASSETS = files(__package__) / "assets"
_SHARED_SCRIPTS = (
    *("dom", "format", "data", "route", "theme", "labels", "widgets", "branches"),
    *(
        "chart/scales",
        "chart/axes",
        "chart/marks",
        "chart/violin",
        "chart/pointer",
        "chart/zoom_address",
        "chart/chart",
    ),
    *("trend", "finding", "side_by_side", "document", "links", "place", "live", "shell"),
)
_STYLES = ("theme", "frame", "widgets", "chart/chart", "explanations", "phone")
# The script sets style attributes, which need 'unsafe-inline'.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
_LIVE_POLICY = f"{_POLICY}; connect-src 'self'"


def site_page(index: Mapping[str, Any]) -> str:
    """Return the HTML of a published site's page, which loads most of its data from files in `data/`."""
    policy = _LIVE_POLICY if index["isLive"] else _POLICY
    return _page(index, policy, ["'self'", "file:"], {})


def single_page(index: Mapping[str, Any], chunks: Mapping[str, str]) -> str:
    """Return the HTML of a self-contained page, with all its data embedded.

    `chunks` maps the key of each piece of data to its text, as encoded by `literal`.
    """
    return _page(index, _POLICY, [], chunks)


def _page(
    index: Mapping[str, Any], policy: str, script_sources: list[str], embedded: Mapping[str, str]
) -> str:
    script = _script()
    blocks = {"index": literal(index), **embedded}
    return Template(_read("page.html")).substitute(
        policy=" ".join([f"{policy}; script-src", _hash_source(script), *script_sources]),
        title=html.escape(index["title"]).encode("ascii", "xmlcharrefreplace").decode(),
        style="".join(_read(f"{name}.css") for name in _STYLES),
        data="\n".join(
            f'<script type="text/plain" id="data-{key}">{text}</script>' for key, text in blocks.items()
        ),
        script=script,
    )


def _script() -> str:
    """Return the page's JavaScript: all the script files joined into one.

    The files in `_SHARED_SCRIPTS` share one scope. Each file in `views/` is wrapped in braces, so that its
    own names stay private.
    """
    views = sorted(each.name for each in (_ASSETS / "views").iterdir() if each.name.endswith(".js"))
    parts = [_read(f"{name}.js") for name in _SHARED_SCRIPTS]
    parts += [f"{{\n{_read(f'views/{name}')}}}" for name in views]
    script = "\n".join(['(() => {\n"use strict";', *parts, "start();\n})();"])
    # Escaping all but ASCII keeps the hash in the policy valid, whatever encoding the page is written in.
    return re.sub(r"[^\x00-\x7f]", lambda found: json.dumps(found[0])[1:-1], script)


def _read(name: str) -> str:
    return _ASSETS.joinpath(name).read_text(encoding="utf-8")


def _hash_source(script: str) -> str:
    """Return the Content-Security-Policy source that allows exactly this inline script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
