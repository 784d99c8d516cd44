"""Telling a hook or a webhook of each confirmed regression, once."""

import hashlib
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from perftui.config.schema import Collect
from perftui.history.model import Change
from perftui.history.query import History
from perftui.history.wording import change_document, change_sentence
from perftui.model import SCHEMA
from perftui.model.errors import PerftuiError, UsageError
from perftui.model.findings import Status
from perftui.store.bucket import Bucket
from perftui.store.records import safe_name

_HOOK_SECONDS, _WEBHOOK_SECONDS = 300, 30
Channel = Callable[[dict[str, Any]], None]


def open_channels(settings: Collect, folder: Path) -> dict[str, Channel]:
    channels: dict[str, Channel] = {}
    if settings.hook:
        channels["hook"] = partial(_run_hook, settings.hook, folder)
    if url := settings.webhook:
        if url.startswith("$") and not os.environ.get(url[1:]):
            raise UsageError(f"collect.webhook: {url[1:]} is not set here. Export it, or remove the key.")
        channels["webhook"] = partial(_post, os.environ[url[1:]] if url.startswith("$") else url)
    return channels


def send_alerts(history: History, bucket: Bucket, project: str, name: str, channel: Channel) -> Iterator[str]:
    """Yields each text once it has arrived. Only then is that noted, so a failure is tried again."""
    prefix = f"alerts/{safe_name(project)}/{name}/"
    sent = set(bucket.names(prefix))
    for track in (each for each in history.tracks(project) if not each.is_retired):
        for change in history.found_by_runs(track, only_alerting=True):
            if change.is_regression and change.status is Status.CONFIRMED:
                ids = [
                    _alert_id(change, each, metric)
                    for each in history.names_of(track)
                    for metric in history.metrics_of(track)
                ]
                if sent.isdisjoint(prefix + id for id in ids):
                    id = _alert_id(change, change.benchmark, change.metric)
                    channel(document := _document(history, change, id))
                    bucket.create(prefix + id, b"")
                    yield document["text"]


def _alert_id(change: Change, benchmark: str, metric: str) -> str:
    key = (change.project, change.configuration, benchmark, metric, change.version)
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:20]


def _document(history: History, change: Change, id: str) -> dict[str, Any]:
    template = history.project(change.project).commit_url
    return {
        "schema": SCHEMA,
        "id": id,
        "text": f"{change.project} ({change.configuration}): {change_sentence(change)}",
        "url": template.replace("{commit}", change.version) or None,
        **change_document(change, history.version(change.project, change.version)),
    }


def _run_hook(command: str, folder: Path, document: dict[str, Any]) -> None:
    env = {f"PERFTUI_{key.upper()}": document[key] for key in ("benchmark", "version", "text")}
    alert = json.dumps(document).encode() + b"\n"
    try:
        subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=folder,
            env={**os.environ, **{key: value.replace("\0", "") for key, value in env.items()}},
            input=alert,
            stdout=2,
            timeout=_HOOK_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        raise _unheard("hook", f"exited with {error.returncode}") from error
    except subprocess.TimeoutExpired as error:
        raise _unheard("hook", f"took more than {_HOOK_SECONDS} s") from error


def _post(url: str, document: dict[str, Any]) -> None:
    import requests

    # No message holds the address, which is a secret. A redirect would turn the POST into a GET.
    try:
        answer = requests.post(url, json=document, timeout=_WEBHOOK_SECONDS, allow_redirects=False)
    except (requests.RequestException, ValueError) as error:
        raise _unheard("webhook", f"can't be reached ({type(error).__name__})") from None
    if not 200 <= answer.status_code < 300:
        raise _unheard("webhook", f"answered with HTTP {answer.status_code}")


def _unheard(key: str, what: str) -> PerftuiError:
    return PerftuiError(f"collect.{key} {what}. Mend it; the next `perftui collect` tells it again.")
