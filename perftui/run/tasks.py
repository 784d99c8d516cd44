"""Writing out the tasks of a queue, as commands and files for an agent that knows no harness."""

import shlex
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from perftui.config.schema import Config
from perftui.harnesses.base import OUTPUT, PROBES, Harness, Site, Step, shell
from perftui.model.errors import UsageError
from perftui.model.work import Subject, TaskKind
from perftui.planning.queue import Item
from perftui.run.parsing import LISTING
from perftui.run.state import RunState
from perftui.store.blobs import BlobCache, file_member
from perftui.versions.sources import SourcePacker
from perftui_agent.stubs import agent_pb2 as pb

_MAX_SCRIPT_BYTES = 64 * 2**20


class TaskWriter:
    def __init__(self, state: RunState, config: Config, harness: Harness[Any], blobs: BlobCache) -> None:
        self._state = state
        self._config = config
        self._harness = harness
        self._blobs = blobs
        self._sources = SourcePacker(config.project.repo, state.versions, blobs)

    def write(self, items: Iterable[Item], agent: pb.Introduction) -> list[pb.Task]:
        """Blocks while it packs sources."""
        writers = {TaskKind.SETUP: self._setup, TaskKind.BUILD: self._build, TaskKind.MEASURE: self._measure}
        return [writers[item.kind](item, agent) for item in items]

    def _setup(self, item: Item, agent: pb.Introduction) -> pb.Task:
        """Runs in the newest version's checkout, with the scripts that it names from beside the config."""
        newest = len(self._state.versions) - 1
        site = self._site(newest, agent, home=f"{agent.workspace}/setup")
        task = self._task(item, Subject(TaskKind.SETUP), {})
        task.keep_processes = True
        task.clear.append(site.home)
        self._add_sources(task, newest, site)
        task.inputs.add(digest=self._setup_scripts, folder=site.checkout)
        _add_steps(task, site, [shell("setup", self._config.fleet.setup or "")], self._config.build.timeout)
        return task

    def _build(self, item: Item, agent: pb.Introduction) -> pb.Task:
        site, harness = self._site(item.version, agent), self._harness
        task = self._task(
            item, Subject(TaskKind.BUILD, site.version.id), {"PERFTUI_VERSION": site.version.id}
        )
        task.clear.append(site.home)
        task.collect[LISTING] = site.listing
        if harness.probes:
            task.inputs.add(digest=self._probes, folder=site.probes, once=True)
        # First, so that a commit's own copy of a script replaces it.
        task.inputs.add(digest=self._hook_scripts, folder=site.checkout)
        self._add_sources(task, item.version, site)
        steps = [*harness.build(site), *harness.install(site), *harness.list_benchmarks(site)]
        _add_steps(task, site, steps, self._config.build.timeout)
        return task

    def _measure(self, item: Item, agent: pb.Introduction) -> pb.Task:
        assert item.block is not None
        block, site, settings = item.block, self._site(item.version, agent), self._config.measure
        name = self._state.board.catalogue.names[block.benchmark]
        about = Subject(
            TaskKind.MEASURE, site.version.id, name, block.round, block.id, block.phase(item.version)
        )
        env = {
            "PERFTUI_VERSION": site.version.id,
            "PERFTUI_BENCHMARK": name,
            "PERFTUI_ROUND": str(block.round),
        }
        task = self._task(item, about, env)
        task.timed, task.listed_in, task.listed_as = True, site.listing, name
        task.collect[OUTPUT] = site.output
        before = [shell("measure.before", settings.before)] if settings.before else []
        _add_steps(task, site, [*before, self._harness.measure(site, name)], settings.timeout)
        if settings.after:
            _add_steps(task, site, [shell("measure.after", settings.after)], settings.timeout, always=True)
        return task

    def _task(self, item: Item, about: Subject, env: dict[str, str]) -> pb.Task:
        return pb.Task(
            id=item.id,
            title=str(about),
            about=msgspec.json.encode(about).decode(),
            needs=item.needs,
            env={**self._config.env.set, **env},
        )

    def _site(self, number: int, agent: pb.Introduction, home: str = "") -> Site:
        version = self._state.versions[number]
        home = home or f"{agent.workspace}/{version.id[:12]}"
        return Site(
            version=version,
            home=home,
            checkout=f"{home}/src/{self._state.manifest.subfolder}".rstrip("/"),
            listing=f"{home}/benchmarks.txt",
            output=f"{agent.workspace}/output",
            probes=f"{agent.workspace}/probes",
            cache=agent.cache,
            python=agent.python,
        )

    def _add_sources(self, task: pb.Task, version: int, site: Site) -> None:
        try:
            for layer in self._sources.layers(version):
                task.inputs.add(digest=layer.digest, folder=f"{site.home}/src", remove=layer.remove)
        except UsageError as error:
            # Only this version is at fault, so it fails like any build, with the cause in its log.
            failure = shell("checkout", f"printf '%s\\n' {shlex.quote(str(error))}; exit 1")
            _add_steps(task, site, [failure], self._config.build.timeout)

    @cached_property
    def _probes(self) -> str:
        probes = [file_member(PROBES / name, name) for name in self._harness.probes]
        return self._blobs.add_archive([*probes, *self._harness.libraries()])

    @cached_property
    def _setup_scripts(self) -> str:
        return self._scripts_in(self._config.fleet.setup)

    @cached_property
    def _hook_scripts(self) -> str:
        return self._scripts_in(self._config.measure.before, self._config.measure.after)

    def _scripts_in(self, *commands: str | None) -> str:
        """An archive of the files beside the config that these commands name."""
        folder = Path(self._state.manifest.config_folder)
        words = {Path(word.rstrip(";")) for command in commands for word in _words(command or "")}
        inner = sorted(word for word in words if not word.is_absolute() and ".." not in word.parts)
        found = (word for word in inner if _is_script(folder / word))
        return self._blobs.add_archive(file_member(folder / word, word.as_posix()) for word in found)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def _is_script(path: Path) -> bool:
    try:
        return path.is_file() and path.stat().st_size <= _MAX_SCRIPT_BYTES
    except OSError:
        return False


def _add_steps(
    task: pb.Task, site: Site, steps: Iterable[Step], timeout: float, always: bool = False
) -> None:
    for step in steps:
        task.steps.add(
            name=step.name,
            argv=step.argv,
            cwd=step.cwd or site.checkout,
            env=step.env,
            stdout=step.stdout,
            timeout=timeout,
            always=always,
        )
