"""The tasks that prepare an instance (setup, build, install and evict), and the keys of cached builds."""

import glob
import hashlib
import posixpath
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from perftui.coordinator.tasks.project import Project
from perftui.coordinator.tasks.sources import VersionSources
from perftui.coordinator.tasks.steps import add_steps, agent_step, new_task
from perftui.core.scheduling.queue import QueuedTask
from perftui.core.subjects import subject_of
from perftui.harnesses.base import Site, Step, shell
from perftui.harnesses.runtime import RUNTIME, runtime_command
from perftui.harnesses.shell_paths import paths_named_in
from perftui.model.work import TaskKind
from perftui.runs.results.parsing import LISTING, PLATFORMS, QUALIFIED
from perftui_agent.listing import QUALIFIED_SUFFIX
from perftui_agent.stubs import agent_pb2 as pb

_DESCRIBE_SYSTEM = (
    "uname -sm; grep -E '^(ID|VERSION_ID)=' /etc/os-release || sw_vers; getconf GNU_LIBC_VERSION; "
    "grep -E '^(model name|flags|Features|CPU part)' /proc/cpuinfo | sort -u; "
    "sysctl -n machdep.cpu.brand_string 2> /dev/null"
)
"""A command that describes the system and the processor. Any build may be tuned to its processor."""
_REUSE_RULES = 2
"""A number that is part of every build's cache key.

Raise it when agents get stricter about which builds may be shared, so that older artifacts are not reused.
"""


class BuildTasks:
    """Creates the tasks that set up an instance, and that build, install or delete a version there.

    Its calls are blocking, because they may pack sources.
    """

    def __init__(self, project: Project, sources: VersionSources) -> None:
        self._project = project
        self._config = project.config
        self._sources = sources

    def setup(self, queued: QueuedTask, agent: pb.Introduction) -> pb.Task:
        """Return the task that runs `fleet.setup` and finds out the instance's platform.

        The command runs in a checkout of the newest version. Scripts that it names are copied there from the
        config's folder.
        """
        newest = self._sources.timeline[-1]
        site = self._sources.site(newest, agent, home=f"{agent.workspace}/setup")
        task = self._new_task(queued, self._config.env.set)
        task.keep_processes = True
        if command := self._config.fleet.setup:
            task.clear.append(site.home)
            self._sources.add_to(task, newest, site)
            task.inputs.add(digest=self._project.setup_scripts, folder=site.checkout)
            add_steps(task, site, [shell("setup", command)], self._config.build.timeout)
        if self._project.manifest.shares_builds:
            self._add_platform_checks(task, newest, site, agent.workspace)
        return task

    def build(self, queued: QueuedTask, agent: pb.Introduction) -> pb.Task:
        """Return the task that builds a version or installs its artifact, and then lists its benchmarks."""
        version = queued.version
        project, site = self._project.of(version), self._sources.site(version, agent)
        timeout = project.config.build.timeout
        task = self._new_task(queued, {**project.config.env.set, "PERFTUI_VERSION": site.version.id})
        task.clear.append(site.home)
        task.collect[LISTING], task.collect[QUALIFIED] = site.listing, site.listing + QUALIFIED_SUFFIX
        if project.runner_files:
            task.inputs.add(digest=project.runner_files, folder=site.probes, once=True)
        # The scripts come before the sources, so that a commit's own copy of a script replaces them.
        task.inputs.add(digest=project.hook_scripts, folder=site.checkout)
        self._sources.add_to(task, version, site)
        if queued.artifact:
            task.inputs.add(digest=queued.artifact, folder=site.home, transient=True)
            task.fallback.CopyFrom(self.build(queued._replace(kind=TaskKind.BUILD, artifact=""), agent))
        build = task.build
        build.folder = site.home
        build.artifacts.extend(_artifact_patterns(project))
        if build.artifacts:
            task.reuse.CopyFrom(self._reuse(self._project.side_number(version), site))
        if queued.exports:
            build.export = self.artifact_file(version, agent)
        building = [] if queued.artifact else project.steps.build(site, agent.workspace)
        if building and (folder := project.steps.incremental_folder(agent.workspace)):
            build.incremental_folder = folder
            build.clean_steps.extend(task.steps)  # The task has a step here only if its checkout fails.
            build.clean_steps.extend(agent_step(site, step, timeout) for step in project.harness.build(site))
        add_steps(task, site, building, timeout)
        build.steps = len(task.steps)
        renewing = project.harness.renew(site) if queued.artifact and queued.is_cached else []
        add_steps(task, site, [*renewing, *project.steps.prepare(site)], timeout)
        if project.manifest.sides and (command := runtime_command(project.config, project.harness, site)):
            task.collect[RUNTIME] = file = f"{site.home}/runtime"
            add_steps(task, site, [_describing("runtime", command, file)], timeout)
        return task

    def evict(self, queued: QueuedTask, agent: pb.Introduction) -> pb.Task:
        """Return the task that deletes a version's build."""
        task = self._new_task(queued, {})
        task.clear.append(self._sources.site(queued.version, agent).home)
        return task

    def artifact_file(self, version: int, agent: pb.Introduction) -> str:
        """Return the path on an instance to which a version's build writes its artifact."""
        return f"{self._sources.site(version, agent).home}/artifact.tar.gz"

    def build_key(self, version: int, platform: str) -> str:
        """Return the cache key for a version's build on a platform.

        It is a hash of the build's commands, inputs and settings, so equal builds have the same key in any
        run.
        """
        project, sources = self._project.of(version), self._sources
        config = project.config
        any_agent = pb.Introduction(workspace="/work", cache="/cache", python="python")
        site = sources.site(version, any_agent)
        steps = project.steps.build(site, any_agent.workspace)
        recipe = (steps, _artifact_patterns(project), site.checkout, site.version.describe)
        named_in_setup = [
            posixpath.join(project.manifest.subfolder, path)
            for path in paths_named_in(config.fleet.setup)
            if path != "."
        ]
        inputs = (
            sources.checkout_id(version),
            project.runner_files,
            project.hook_scripts,
            project.setup_scripts,
            sources.newest_file_ids(named_in_setup),
        )
        context = (
            _REUSE_RULES,
            platform,
            config.fleet.setup,
            config.env.set,
            config.env.secret,
            sources.pinned_in(version),
        )
        return hashlib.sha256(msgspec.json.encode((recipe, inputs, context), order="sorted")).hexdigest()

    def _new_task(self, queued: QueuedTask, env: Mapping[str, str]) -> pb.Task:
        about = subject_of(queued, self._project.manifest, self._sources.versions)
        return new_task(queued, about, env)

    def _add_platform_checks(self, task: pb.Task, version: int, site: Site, workspace: str) -> None:
        """Make a setup task also report the instance's system, toolchain and build-related variables.

        In a comparison of configurations it does so for each side, as each has its own.
        """
        for number, side in enumerate(self._project.sides):
            platform = task.platforms.add(
                file=f"{workspace}/platform-{number}",
                toolchain=f"{workspace}/toolchain",
                reuse=self._reuse(number, site),
                env=side.config.env.set,
            )
            task.collect[PLATFORMS[number]] = platform.file
            toolchain = side.config.build.toolchain or side.harness.toolchain(site)
            step = _describing("platform", toolchain, platform.toolchain, _DESCRIBE_SYSTEM)
            platform.step.CopyFrom(agent_step(site, replace(step, cwd=workspace), side.config.build.timeout))
        # The agent searches the inputs of the version's build for the names of variables.
        build = pb.Task()
        self._sources.add_to(build, version, site)
        for digest in (self._project.hook_scripts, *(layer.digest for layer in build.inputs)):
            task.inputs.add(digest=digest)

    def _reuse(self, side: int, site: Site) -> pb.Reuse:
        steps = self._project.sides[side].steps
        texts = [(self._config.fleet.setup or "").encode(), *steps.plugin_code(site)]
        return pb.Reuse(commands=steps.commands, texts=texts, salt=self._project.salt, platform=side)


def _describing(name: str, command: str, file: str, preamble: str = "true") -> Step:
    """Return a step that writes what two shell commands print to a file. It succeeds even if they fail."""
    return Step(
        name, ("/bin/sh", "-c", f'exec > "$1" 2>&1; {preamble}; (eval "$2"); true', "sh", file, command)
    )


def _artifact_patterns(project: Project) -> list[str]:
    checkout = glob.escape(f"src/{project.manifest.subfolder}".rstrip("/"))
    configured = (f"{checkout}/{each}" for each in project.config.build.artifacts)
    return [*project.harness.artifacts, *configured]
