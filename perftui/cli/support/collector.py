"""The work of `perftui collect` for one project: measuring the versions its history lacks, and alerting."""

import fcntl
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from perftui.cli.support.follow import DisplayOptions, follow_run
from perftui.cli.support.open_history import indexed_history_in
from perftui.cli.support.output import print_stderr
from perftui.cli.support.project_name import resolve_project_name, with_project_name
from perftui.cli.support.settings import load_settings
from perftui.config.configurations import configuration_names
from perftui.config.fleet import Fleet
from perftui.config.home import private_folder
from perftui.config.load import load_config
from perftui.coordinator.agents.kept_hosts import KeptHosts, hosts_to_keep
from perftui.core.state.run import RunState
from perftui.harnesses.registry import load_harness
from perftui.history.branches.update import update_branches
from perftui.history.collect.alerts import Channel, open_channels, send_alerts, send_failures
from perftui.history.collect.branches import (
    Target,
    Targets,
    choose_targets,
    remotes_to_fetch,
    title,
)
from perftui.history.collect.follow import record_targets, uncollected_of
from perftui.history.collect.health import Failure, Health, HealthLog
from perftui.history.collect.uncollected import (
    Uncollected,
    covering_run,
    read_coverage,
)
from perftui.history.index.rebuild import stored_state
from perftui.history.indexed import IndexedHistory, index_file
from perftui.history.projects.describe import current_name, describe_project
from perftui.history.projects.naming import NameRequest
from perftui.model import SCHEMA
from perftui.model.errors import DamagedError, ExitCode, PerftuiError, UsageError
from perftui.model.text import count
from perftui.report.data.version_health import check_version, why_not_measured
from perftui.runs.create.new_run import create_run, draft_manifest
from perftui.runs.folder import RunFolder
from perftui.store.files import write_atomically
from perftui.store.open import chosen_store
from perftui.store.records import RunRecords, safe_name
from perftui.versions.branch import fetch
from perftui.versions.git.repository import open_repository
from perftui_runners.common.shared_process import is_chosen


class Collector:
    """Brings the history of one project up to date, on each of its configurations."""

    def __init__(
        self,
        path: Path,
        only_configuration: str | None,
        only_branches: Sequence[str],
        local: int | None,
        display: DisplayOptions,
        kept_hosts: KeptHosts,
    ) -> None:
        self._kept_hosts, self._only_branches = kept_hosts, only_branches
        self.later_fleets: list[Fleet] = []
        """The fleets of the projects that are collected after this one.

        Hosts that they also use are not released when this project's runs end.
        """
        self._path, self._only_configuration, self._local, self._display = (
            path,
            only_configuration,
            local,
            display,
        )
        self._printed: set[str] = set()
        self._fetch_problem = ""
        self._targets: Targets | UsageError = Targets([])
        """The branches to collect in this pass, or why they can't be found."""
        self.interval: float | None = None
        """The seconds between checks for new commits under --watch, or None until the config is read."""

    def print_missing(self, retry_failed: bool) -> ExitCode:
        """Print what is left to measure for each configuration, for --dry-run."""
        self._load(may_claim=False)
        with indexed_history_in(self._store) as indexed:
            targets = self._choose_targets(indexed)
            for name in self._variants:
                planned = frozenset[str]()
                for target in targets.targets:
                    uncollected = self._find_uncollected(
                        indexed, name, targets, target, retry_failed, planned
                    )
                    planned = planned.union(missing := [each.id for each in uncollected.missing])
                    place = {
                        "project": self._config.project_name,
                        "configuration": name,
                        "branch": target.name,
                    }
                    document = json.dumps({"schema": SCHEMA, **place, "missing": missing})
                    print(document if self._display.as_json else self._describe(name, target, uncollected))
        return ExitCode.DONE

    def collect(self, retry_failed: bool) -> ExitCode:
        """Measure the versions that the history lacks, and send alerts for regressions and failures.

        This is skipped if another process is already collecting this project.
        """
        self._load(may_claim=True)  # Under --watch, the config may have changed.
        with self._project_lock() as has_lock:
            if not has_lock:
                self._print_once(f"{self._config.project_name}: another `perftui collect` is running.")
                return ExitCode.DONE
            with indexed_history_in(self._store) as indexed:
                codes = [self._resume_interrupted_run()]
                indexed.catch_up()
                if ExitCode.INTERRUPTED not in codes:
                    codes.append(self._update_branches(indexed))
                    codes.append(self._alert_regressions(indexed))
                for name in self._variants:
                    if ExitCode.INTERRUPTED in codes:
                        break
                    codes.append(self._collect_configuration(indexed, name, retry_failed))
                return max(codes)

    def _load(self, may_claim: bool) -> None:
        """Read the config. With `may_claim`, the project may register its name in the store."""
        config = load_config(self._path)
        names = [self._only_configuration] if self._only_configuration else configuration_names(config)
        variants = {
            name: load_settings(self._path, None, self._local, None, None, None, name) for name in names
        }
        for variant in variants.values():
            load_harness(variant)
        self._channels = open_channels(config.collect, self._path.parent)
        self._store, self.interval = chosen_store(config.store), config.collect.interval
        self._naming = naming = resolve_project_name(self._store, NameRequest.of(config), may_claim)
        if naming.notice:
            self._print_once(naming.notice)
        self._config = with_project_name(config, naming.name)
        self._variants = {name: with_project_name(variant, naming.name) for name, variant in variants.items()}
        self._folder = private_folder("collect", index_file(self._store).stem, safe_name(naming.name))

    @contextmanager
    def _project_lock(self) -> Iterator[bool]:
        """Try to take the lock that lets only one `perftui collect` work on this project.

        Yields whether the lock was taken.
        """
        with (self._folder / "lock").open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                has_lock = False
            else:
                has_lock = True
            yield has_lock

    def _resume_interrupted_run(self) -> ExitCode:
        """Finish the run that a crash or a signal cut short, if there is one."""
        run_id_file = self._folder / "run"
        folder = RunFolder(private_folder("runs") / run_id_file.read_text()) if run_id_file.exists() else None
        if folder is None or not folder.manifest_file.exists():
            return ExitCode.DONE
        print_stderr(f"{self._config.project_name}: resuming run {folder.manifest.id}.")
        try:
            return self._follow_run(folder)
        except UsageError as error:
            # The run's commits may be gone. What it did not measure counts as missing.
            print_stderr(f"warning: {error}")
            run_id_file.unlink()
            return ExitCode.DONE

    def _follow_run(self, folder: RunFolder) -> ExitCode:
        """Show a run's progress until it ends, and return its exit code.

        The run's id is kept in a file until then, so that the next `collect` can resume an interrupted run.
        """
        write_atomically(run_id_file := self._folder / "run", folder.manifest.id.encode())
        code = follow_run(folder, self._display)
        self._kept_hosts.note(folder, state := folder.read_state())
        if not (ending := state.ending) or ending.interrupted:
            # This includes a hang-up, after which the run continues in the background.
            return ExitCode.INTERRUPTED
        run_id_file.unlink()
        return code

    def _update_branches(self, indexed: IndexedHistory) -> ExitCode:
        """Fetch the branches being collected, and record which commits each one has now."""
        config, code, self._fetch_problem = self._config, ExitCode.DONE, ""
        project, patterns = config.project_name, self._only_branches or config.collect.branches
        if config.collect.fetch and not config.versions.releases:
            repository = open_repository(config.project.repo)
            for remote in remotes_to_fetch(repository, config, patterns):
                try:
                    fetch(repository, remote, prune=bool(patterns))
                except PerftuiError as error:
                    print_stderr(f"error: {error}")
                    code, self._fetch_problem = error.exit_code, _without_output(error)
        try:
            self._targets = targets = self._choose_targets(indexed)
        except UsageError as error:
            if self._only_branches:
                raise  # A mistyped flag needs no alert.
            self._targets = error
            return code  # Each configuration will report the error, and send an alert.
        for notice in record_targets(indexed, config, targets, patterns):
            print_stderr(f"{project}: {notice}")
        return code

    def _choose_targets(self, indexed: IndexedHistory) -> Targets:
        latest = indexed.stored_history.latest_branch_record(self._config.project_name)
        targets = choose_targets(self._config, self._only_branches, latest)
        for warning in targets.warnings:
            self._print_once(f"warning: {warning}")
        return targets

    def _collect_configuration(self, indexed: IndexedHistory, name: str, retry_failed: bool) -> ExitCode:
        """Measure the versions missing for configuration `name`, and alert on regressions and failures.

        What keeps all branches from being measured, such as a lost fleet, raises one alert.
        """
        project, bucket = self._config.project_name, indexed.stored_history.bucket
        main_log = HealthLog(bucket, project, name)
        logs = {Target(indexed.history().branch(project).name): main_log}
        codes, obstacle = [ExitCode.DONE], ("", "")
        try:
            if isinstance(targets := self._targets, UsageError):
                raise targets
            for target in targets.targets:
                uncollected = self._find_uncollected(indexed, name, targets, target, retry_failed)
                code, state = self._measure(indexed, name, targets, target, uncollected)
                if code is ExitCode.INTERRUPTED:
                    return code
                codes.append(code)
                log = main_log
                if target.is_side:
                    log = logs[target] = HealthLog(bucket, project, name, target.name)
                self._check_health(indexed, name, uncollected.newest, state, log)
                if state and (reason := why_not_measured(state)):
                    obstacle = state.manifest.id, reason
                    break
        except PerftuiError as error:  # The other configurations may work.
            print_stderr(f"error: {project} ({name}): {error}")
            main_log.record_obstacle("", _without_output(error))
            for target, log in logs.items():
                self._alert_failures(indexed, name, target, self._failures(name, log))
            return error.exit_code
        main_log.record_obstacle(obstacle[0], obstacle[1] or self._fetch_problem)
        for target, log in logs.items():
            for failure in (failures := self._failures(name, log)):
                self._print_once(f"error: {title(project, name, target.side_name)}: {failure.sentence}.")
            codes.append(self._alert_failures(indexed, name, target, failures))
        return max(codes)

    def _check_health(
        self, indexed: IndexedHistory, name: str, newest: str, state: RunState | None, log: HealthLog
    ) -> None:
        """Record whether a branch's newest version works, judging by the run `state` or by an earlier one."""
        version_health = check_version(state, newest) if state else None
        if not version_health and (state := self._unchecked_run(indexed, name, newest, log.health)):
            version_health = check_version(state, newest)
        if version_health:
            log.record_version_health(version_health)

    def _measure(
        self, indexed: IndexedHistory, name: str, targets: Targets, target: Target, uncollected: Uncollected
    ) -> tuple[ExitCode, RunState | None]:
        """Measure the versions that are missing for configuration `name`, in a new run.

        Returns the exit code and the run's final state. The state is None if nothing was missing, or if the
        run was interrupted.
        """
        config = self._variants[name]
        if not uncollected.missing:
            self._print_once(self._describe(name, target, uncollected))
            return ExitCode.DONE, None
        self._printed.clear()
        print_stderr(self._describe(name, target, uncollected))
        if targets.main and (config.versions.tags or config.versions.commits):
            # Some of these may be on other branches, and must be known as such before they raise alerts.
            planned = [each.id for each in uncollected.versions]
            update_branches(indexed, config.project_name, targets.main, targets.refs, planned=planned)
        draft = draft_manifest(config, self._path.parent, versions=uncollected.versions, configuration=name)
        span = "..".join(dict.fromkeys(uncollected.versions[end].short for end in (0, -1)))
        draft = replace(
            draft, range=span, is_collected=True, has_alerts=bool(self._channels), branch=target.name
        )
        following = list(self._variants.values())[list(self._variants).index(name) + 1 :]
        later = [*(each.fleet for each in following), *self.later_fleets]
        if target != targets.targets[-1]:
            later.append(config.fleet)
        draft = replace(draft, kept_hosts=hosts_to_keep(draft, config.fleet, later))
        code = self._follow_run(folder := create_run(draft, config))
        indexed.catch_up()
        if code is ExitCode.INTERRUPTED:
            return code, None
        return max(code, self._alert_regressions(indexed)), folder.read_state()

    def _unchecked_run(
        self, indexed: IndexedHistory, name: str, version: str, health: Health
    ) -> RunState | None:
        """Return the state of the run that measured `version`, so that it can be checked for failures.

        The run may have been started by hand. Returns None if there is no readable run, or if `health` shows
        that it was already checked.
        """
        id = covering_run(indexed.database, self._variants[name], name, version)
        if id and (version, id) != (health.version, health.run):
            records = RunRecords(indexed.stored_history.bucket, id)
            try:
                return stored_state(records, manifest)[0] if (manifest := records.read_manifest()) else None
            except DamagedError as error:
                self._print_once(f"warning: {error}")
        return None

    def _failures(self, name: str, log: HealthLog) -> list[Failure]:
        """Return the log's unresolved failures, leaving out benchmarks that are now retired or excluded."""
        history, excluded = self._config.history, load_harness(self._variants[name]).settings.exclude

        def is_still_measured(benchmark: str) -> bool:
            current = current_name(benchmark, history.renamed)
            is_retired = any(re.fullmatch(each, current) for each in history.retired)
            return not is_retired and is_chosen(benchmark, [], excluded)

        return [
            replace(each, benchmarks=names)
            for each in log.health.failures
            if (names := tuple(filter(is_still_measured, each.benchmarks))) or not each.benchmarks
        ]

    def _alert_failures(
        self, indexed: IndexedHistory, name: str, target: Target, failures: list[Failure]
    ) -> ExitCode:
        if not failures:
            return ExitCode.DONE
        project = describe_project(self._config)
        self._send_to_channels(
            partial(send_failures, failures, project, name, target, indexed.stored_history.bucket)
        )
        return ExitCode.INCOMPLETE

    def _alert_regressions(self, indexed: IndexedHistory) -> ExitCode:
        return self._send_to_channels(
            partial(send_alerts, indexed.history(), indexed.stored_history.bucket, self._naming)
        )

    def _send_to_channels(self, send: Callable[[str, Channel], Iterator[str]]) -> ExitCode:
        code = ExitCode.DONE
        for name, channel in self._channels.items():
            try:
                for text in send(name, channel):
                    print_stderr(f"Sent to the {name}: {text}")
            except PerftuiError as error:
                print_stderr(f"error: {error}")
                code = max(code, error.exit_code)
        return code

    def _find_uncollected(
        self,
        indexed: IndexedHistory,
        name: str,
        targets: Targets,
        target: Target,
        retry_failed: bool,
        planned: frozenset[str] = frozenset(),
    ) -> Uncollected:
        """Return what to measure on a branch. The commits in `planned` count as measured."""
        config = self._variants[name]
        stored = with_project_name(config, self._naming.former) if self._naming.is_pending else config
        coverage = read_coverage(indexed.database, stored, name, target.name)
        coverage = coverage._replace(done=coverage.done | planned, with_values=coverage.with_values | planned)
        uncollected, warnings = uncollected_of(targets, target, config, coverage, retry_failed)
        for warning in warnings:
            self._print_once(f"warning: {warning}")
        return uncollected

    def _describe(self, name: str, target: Target, uncollected: Uncollected) -> str:
        subject = title(self._config.project_name, name, target.side_name)
        if not uncollected.missing:
            return f"{subject}: no commit is left to measure."
        remeasured = len(uncollected.versions) - len(uncollected.missing)
        extra = f", plus {count(remeasured, 'measured version')} for comparison" if remeasured else ""
        return f"{subject}: {count(len(uncollected.missing), 'version')} to measure{extra}."

    def _print_once(self, text: str) -> None:
        """Print a message, unless it has been printed since the last new run started.

        Otherwise --watch would repeat it every few minutes.
        """
        if text not in self._printed:
            self._printed.add(text)
            print_stderr(text)


def _without_output(error: PerftuiError) -> str:
    """Return an error's message without the command output that it quotes, which may hold a secret."""
    return str(error).partition(" (")[0]
