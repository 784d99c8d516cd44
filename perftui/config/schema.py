"""The tables of perftui.toml; docs/reference/config.md describes each key."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from perftui.config.fleet import Fleet
from perftui.config.hunt_settings import Hunt
from perftui.config.placement import Cpus, Wrapper
from perftui.config.rules import RuleTable
from perftui.config.values import (
    Day,
    Duration,
    Globs,
    InnerPath,
    LocalPath,
    OuterGlobs,
    Pattern,
    Patterns,
    Percentage,
    Section,
    Size,
    Text,
    Texts,
    Threshold,
    Value,
    Variable,
    resolve_path,
)
from perftui.model.rules import Rule
from perftui.model.version import is_release, is_worktree

NO_HARNESS = "none"
"""The value of `harness.kind` when a config has a `[hunt]` table but no `[harness]` table."""
_BUCKET = re.compile(r"[a-z0-9]([a-z0-9._-]*[a-z0-9])?")


class Project(Section):
    """The repository to measure, and the project's name in the history."""

    name: Text | None = None
    repo: LocalPath = Field(default=".", validate_default=True)
    commit_url: Text | None = None

    @field_validator("commit_url")
    @classmethod
    def _check_commit_url(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"https?://[^/@\s]+/\S*\{commit\}\S*", value):
            raise ValueError(f"'{value}' is not like 'https://example.com/shop/commit/{{commit}}'")
        return value


class Versions(Section):
    """Which commits or releases to measure."""

    range: Text | None = None
    step: int = Field(default=1, ge=1)
    tags: Text | None = None
    skip_noncode: bool = False
    every: Literal["day", "week"] | None = None
    since: Day | None = None
    until: Day | None = None
    commits: Texts = Field(default_factory=list)
    releases: Texts = Field(default_factory=list)

    @field_validator("tags", mode="before", json_schema_input_type=str | bool)
    @classmethod
    def _true_means_all(cls, value: object) -> object:
        return ("*" if value else None) if isinstance(value, bool) else value

    @field_validator("releases")
    @classmethod
    def _check_releases(cls, names: list[str]) -> list[str]:
        for name in names:
            if not re.fullmatch(r"\w[\w.+-]*", name, re.ASCII) or not is_release(name) or is_worktree(name):
                raise ValueError(f"'{name}' is not a release; write it like '1.2.3'")
        return names

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        commit_keys = ("range", "commits", "tags", "every", "since", "until", "skip_noncode")
        given = [key for key in ("releases", *commit_keys) if getattr(self, key)]
        if given[1:] and (given[0] == "releases" or given[:2] == ["range", "commits"]):
            raise ValueError(f"versions.{given[0]} and versions.{given[1]} can't be combined; remove one")
        return self

    def with_range(self, range_: str) -> Self:
        """Return these settings with a git range in place of any range, commits or releases."""
        return self.model_copy(update={"range": range_, "commits": [], "releases": []})


class Build(Section):
    """How to build a version, and which of the built files to share between instances."""

    command: Text | None = None
    timeout: Duration = 3600.0
    artifacts: Globs = Field(default_factory=list)
    toolchain: Text | None = None
    cache_size: Size = 5e9
    mode: Literal["clean", "incremental"] = "clean"


class Pin(Section):
    """Files to copy into every version from one revision or folder, so that all run the same benchmarks."""

    revision: Text | None = None
    paths: Globs = Field(default_factory=list)
    folder: LocalPath | None = None
    to: InnerPath | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.revision and self.folder:
            raise ValueError("give pin.revision or pin.folder, not both")
        if self.paths and not self.revision:
            raise ValueError("pin.paths needs pin.revision, such as 'HEAD'")
        if self.to and not self.folder:
            raise ValueError("pin.to needs pin.folder; set pin.folder, or remove pin.to")
        return self


class Measure(Section):
    """The settings for measuring benchmarks, and for detecting and confirming changes in their results."""

    strategy: Text = "paired"
    rounds: int = Field(default=5, ge=1, le=10_000)
    window: int = Field(default=20, ge=2, le=10_000)
    lockstep: bool = True
    seed: int | None = Field(default=None, ge=0, lt=2**63)
    timeout: Duration = 600.0
    memory: Size = Field(default=0, lt=2**63)
    threshold: Threshold = 0.02
    detect: Percentage = 0.1
    detect_rounds: int = Field(default=100, ge=0, le=10_000)
    metrics: Patterns = Field(default_factory=list)
    confirm: bool = True
    confirm_rounds: int = Field(default=30, ge=0, le=10_000)
    before: Text | None = None
    after: Text | None = None
    select: bool = False
    paths: dict[Pattern, OuterGlobs] = Field(default_factory=dict)
    ignore: OuterGlobs = Field(default_factory=list)
    batch: bool = False
    batch_under: Duration = 2e-6
    batch_until: Duration = 5e-6


class Env(Section):
    """The environment variables of the commands that run on instances."""

    set: dict[Variable, Value] = Field(default_factory=dict)
    secret: list[Variable] = Field(default_factory=list)


def _bucket_scheme(url: str) -> str:
    return url[:2] if url.startswith(("gs://", "s3://")) else ""


class Store(Section):
    """Where results are stored: a folder, or a bucket in Google Cloud Storage or S3."""

    url: Text | None = None
    credentials: LocalPath | None = None
    endpoint: Text | None = None

    @property
    def scheme(self) -> str:
        """The kind of bucket, which is "gs" or "s3". It is "" for a folder."""
        return _bucket_scheme(self.url or "")

    @field_validator("url")
    @classmethod
    def _resolve_folder(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return value
        if scheme := _bucket_scheme(value):
            if not _BUCKET.fullmatch(value.split("/")[2]):
                raise ValueError(
                    f"'{value}' has no valid bucket name; use lower-case letters, digits, '-', '_' and '.'"
                )
            return f"{scheme}://" + "/".join(filter(None, value.split("/")[2:]))
        folder = value.removeprefix("file://")
        if "://" in folder or folder.startswith(("gs:", "s3:")):
            raise ValueError(
                f"'{value}' is not a store; give a folder, gs://bucket/prefix or s3://bucket/prefix"
            )
        return resolve_path(folder, info)

    @field_validator("endpoint")
    @classmethod
    def _check_endpoint(cls, value: str | None) -> str | None:
        if value is not None and re.search("[@?]", value):
            raise ValueError(
                "the URL is stored with the run, so it must not contain a login; use store.credentials"
            )
        if value is not None and not re.match(r"https?://[^/]+", value):
            raise ValueError(f"'{value}' is not a URL; write it like 'http://127.0.0.1:4443'")
        return value

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        """Refuse `credentials` or `endpoint` unless `url` names a bucket.

        Otherwise the results would silently go to a folder.
        """
        if (self.credentials or self.endpoint) and not self.scheme:
            key = "credentials" if self.credentials else "endpoint"
            raise ValueError(
                f"store.{key} is only for a bucket; set store.url to gs://bucket/prefix or s3://bucket/prefix"
            )
        return self


class Export(Section):
    """Files to write when a run ends."""

    hopper: LocalPath | None = None


class Configuration(Section):
    """A named variant of the config, such as for other hosts or another toolchain.

    It holds only the settings that differ from the rest of the config.
    """

    hosts: Texts = Field(default_factory=list)
    setup: Text | None = None
    cpus: Cpus | None = None
    wrapper: Wrapper | None = None
    env: dict[Variable, Value] = Field(default_factory=dict)
    build: dict[str, Any] = Field(default_factory=dict)
    harness: dict[str, Any] = Field(default_factory=dict)


class Collect(Section):
    """How `perftui collect` looks for new commits, and where it sends alerts."""

    interval: Duration = 300.0
    fetch: bool = True
    branches: Texts = Field(default_factory=list)
    hook: Text | None = None
    webhook: Text | None = None

    @field_validator("webhook")
    @classmethod
    def _check_webhook(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"https?://[^/\s]+\S*|\$\w+", value):
            raise ValueError("give an http or https URL, or a variable like '$WEBHOOK_URL'")
        return value


class History(Section):
    """The history's main branch, and the benchmarks that were renamed, or retired and so hidden."""

    main_branch: Text | None = None
    renamed: dict[Text, Text] = Field(default_factory=dict)
    retired: Patterns = Field(default_factory=list)

    @field_validator("renamed")
    @classmethod
    def _check_no_cycle(cls, renamed: dict[str, str]) -> dict[str, str]:
        try:
            TopologicalSorter({old: [new] for old, new in renamed.items()}).prepare()
        except CycleError as error:
            raise ValueError(
                f"'{error.args[1][0]}' is renamed back to itself through a cycle of entries; "
                "keep only the entries from an old name to a new one"
            ) from error
        return renamed


class Config(Section):
    """The whole of perftui.toml."""

    project: Project = Field(default={}, validate_default=True)
    versions: Versions = Field(default_factory=Versions)
    build: Build = Field(default_factory=Build)
    harness: dict[str, Any]
    """The harness's settings. They are validated later, by the harness given in `kind`."""
    pin: Pin = Field(default_factory=Pin)
    measure: Measure = Field(default_factory=Measure)
    rules: list[RuleTable] = Field(default_factory=list)
    fleet: Fleet = Field(default_factory=Fleet)
    env: Env = Field(default_factory=Env)
    store: Store = Field(default_factory=Store)
    export: Export = Field(default_factory=Export)
    configurations: dict[Text, Configuration] = Field(default_factory=dict)
    collect: Collect = Field(default_factory=Collect)
    history: History = Field(default_factory=History)
    hunt: Hunt | None = None

    @property
    def project_name(self) -> str:
        return self.project.name or Path(self.project.repo).name

    @property
    def series_rules(self) -> tuple[Rule, ...]:
        """The `[[rules]]`, in the form in which they are applied."""
        return tuple(each.as_rule(number) for number, each in enumerate(self.rules, 1))
