"""Sending an alert to a hook or a webhook, once for each confirmed regression and each failure."""

import hashlib
import json
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from perftui.config.schema import Collect
from perftui.config.secrets import masked_stderr
from perftui.history.change_text import CHANGE_FIELDS, change_document, change_sentence
from perftui.history.collect.branches import Target, title
from perftui.history.collect.health import Failure
from perftui.history.collect.webhook import WebhookError, post
from perftui.history.index.query import History
from perftui.history.model import Change, Project
from perftui.history.projects.naming import AssignedName
from perftui.model import SCHEMA
from perftui.model.errors import PerftuiError, UsageError
from perftui.model.findings import Status
from perftui.store.bucket import Bucket
from perftui.store.records import safe_name

_HOOK_SECONDS = 300
"""The time limit for one call of the hook."""
Channel = Callable[[dict[str, Any]], None]
"""A function that delivers an alert, or raises `PerftuiError`."""


def open_channels(settings: Collect, folder: Path) -> dict[str, Channel]:
    """Return the configured channels, under the names "hook" and "webhook". The hook runs in `folder`."""
    channels: dict[str, Channel] = {}
    if settings.hook:
        channels["hook"] = partial(_run_hook, settings.hook, folder)
    if url := settings.webhook:
        if url.startswith("$") and not os.environ.get(url[1:]):
            raise UsageError(
                f"collect.webhook: {url[1:]} is not set in the environment. "
                "Export it, or remove collect.webhook from the config."
            )
        channels["webhook"] = partial(_post, os.environ[url[1:]] if url.startswith("$") else url)
    return channels


def send_alerts(
    history: History, bucket: Bucket, assigned: AssignedName, name: str, channel: Channel
) -> Iterator[str]:
    """Send an alert for each confirmed regression that a channel has not received yet, and yield its text.

    `name` is the channel's name. After each delivery, a marker is written to the store so that the alert is
    not sent twice. An alert that fails gets no marker, so the next call sends it again. Markers that were
    written under a former name of the project, the benchmark or the metric count too. An accepted regression
    gets no alert. A regression that several branches share gets one alert, for the first of them.
    """
    projects = list(filter(None, (assigned.name, assigned.former)))
    sent = {marker for each in projects for marker in bucket.names(_sent_prefix(each, name))}
    branches = history.branches(assigned.name)
    tracks = (track for each in branches for track in history.tracks(assigned.name, branch=each.name))
    for track in (each for each in tracks if not each.is_retired):
        for change in history.found_by_runs(track, only_alerting=True):
            if change.is_regression and change.status is Status.CONFIRMED and not change.is_accepted:
                markers = [
                    _sent_prefix(project, name) + _alert_id(change, project, each, metric)
                    for project in projects
                    for each in history.names_of(track)
                    for metric in history.metrics_of(track)
                ]
                if sent.isdisjoint(markers):
                    id = _alert_id(change, assigned.name, change.benchmark, change.metric)
                    channel(document := _regression_document(history, change, id))
                    bucket.create(_sent_prefix(assigned.name, name) + id, b"")
                    sent.add(_sent_prefix(assigned.name, name) + id)
                    yield document["text"]


def send_failures(
    failures: Iterable[Failure],
    project: Project,
    configuration: str,
    branch: Target,
    bucket: Bucket,
    name: str,
    channel: Channel,
) -> Iterator[str]:
    """Send an alert for each failure that the channel `name` has not received yet, and yield its text."""
    for failure in failures:
        marker = _sent_prefix(project.name, name) + failure.id
        if not failure.has_regression_alert and bucket.read(marker) is None:
            channel(document := _failure_document(failure, project, configuration, branch))
            bucket.create(marker, b"")
            yield document["text"]


def _sent_prefix(project: str, channel: str) -> str:
    """Return the folder in the store that has an empty marker for each alert that a channel has received."""
    return f"alerts/{safe_name(project)}/{channel}/"


def _alert_id(change: Change, project: str, benchmark: str, metric: str) -> str:
    key = (project, change.configuration, benchmark, metric, change.version)
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:20]


def _failure_document(
    failure: Failure, project: Project, configuration: str, branch: Target
) -> dict[str, Any]:
    """Return the JSON object to send as the alert for a failure.

    It has every field of a regression's alert, so that one hook can read both.
    """
    version = failure.version
    return {
        "schema": SCHEMA,
        "id": failure.id,
        "text": f"{title(project.name, configuration, branch.side_name)}: {failure.sentence}",
        "url": (version.id and project.commit_url.replace("{commit}", version.id)) or None,
        **dict.fromkeys(CHANGE_FIELDS),
        "project": project.name,
        "configuration": configuration,
        "benchmark": next(iter(failure.benchmarks), ""),
        "benchmarks": list(failure.benchmarks),
        "metric": "",
        "unit": "",
        "previous": failure.previous,
        "version": version.id,
        "subject": version.subject,
        "author": version.author,
        "status": Status.CONFIRMED,
        "direction": "regression",
        "kind": failure.kind,
        "benchmark_changed": False,
        "accepted": False,
        "exact": bool(version.parent) and failure.previous == version.parent,
        "run": failure.run or None,
        "branch": branch.name,
    }


def _regression_document(history: History, change: Change, id: str) -> dict[str, Any]:
    template = history.project(change.project).commit_url
    side = "" if history.branch(change.project, change.branch).is_main else change.branch
    return {
        "schema": SCHEMA,
        "id": id,
        "text": f"{title(change.project, change.configuration, side)}: {change_sentence(change)}",
        "url": template.replace("{commit}", change.version) or None,
        **change_document(change, history.version(change.project, change.version)),
    }


def _run_hook(command: str, folder: Path, document: dict[str, Any]) -> None:
    env = {f"PERFTUI_{key.upper()}": document[key] for key in ("benchmark", "version", "text")}
    alert = json.dumps(document).encode() + b"\n"
    try:
        with masked_stderr() as output:
            subprocess.run(
                ["/bin/sh", "-c", command],
                cwd=folder,
                env={**os.environ, **{key: value.replace("\0", "") for key, value in env.items()}},
                input=alert,
                stdout=output,
                stderr=output,
                timeout=_HOOK_SECONDS,
                check=True,
            )
    except subprocess.CalledProcessError as error:
        raise _delivery_error("hook", f"exited with code {error.returncode}") from error
    except subprocess.TimeoutExpired as error:
        raise _delivery_error("hook", f"took more than {_HOOK_SECONDS} s") from error


def _post(url: str, document: dict[str, Any]) -> None:
    try:
        post(url, document)
    except WebhookError as error:
        raise _delivery_error("webhook", str(error)) from None


def _delivery_error(key: str, what: str) -> PerftuiError:
    return PerftuiError(
        f"collect.{key} {what}. Fix it. The next `perftui collect` will send the alert again."
    )
