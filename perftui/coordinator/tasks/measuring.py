"""The tasks that measure or trace benchmarks. Their commands come from `harnesses/measurement_kinds.py`."""

from collections.abc import Sequence

from msgspec.structs import replace

from perftui.coordinator.tasks.project import Project
from perftui.coordinator.tasks.sources import VersionSources
from perftui.coordinator.tasks.steps import add_steps, new_task
from perftui.core.scheduling.queue import QueuedTask
from perftui.core.subjects import subject_of
from perftui.formats.limits import shortened
from perftui.harnesses.base import OUTPUT, Site, Step, Tracing, shell
from perftui.harnesses.measurement_kinds import HANDLERS, Measurable, names_file
from perftui.model.work import MeasurementKind
from perftui_agent.stubs import agent_pb2 as pb


class MeasuringTasks:
    """Creates the tasks that measure or trace benchmarks, at versions that an instance has built."""

    def __init__(self, project: Project, sources: VersionSources) -> None:
        self._project = project
        self._config = project.config
        self._sources = sources

    def measure(
        self, queued: QueuedTask, benchmark: Measurable, agent: pb.Introduction, placement: pb.Placement
    ) -> pb.Task:
        """Return the task that measures one round of a benchmark at a version."""
        project, handler = self._project.of(queued.version), HANDLERS[benchmark.kind]
        config = project.config
        about = subject_of(
            queued, project.manifest, self._sources.versions, shortened(benchmark.name), benchmark.kind
        )
        env = {**config.env.set, "PERFTUI_BENCHMARK": benchmark.name, "PERFTUI_ROUND": str(about.round)}
        if benchmark.qualified_name:
            env["PERFTUI_QUALIFIED_NAME"] = benchmark.qualified_name
        site = self._sources.site(queued.version, agent)
        task = new_task(queued, about, {**env, "PERFTUI_VERSION": site.version.id})
        task.timed = True
        content = handler.input_file(config, benchmark)
        file = "" if content is None else project.add_list(task, content, agent)
        if queued.in_lockstep:  # The versions run at the same time, so each needs an output file of its own.
            site = replace(site, output=f"{site.home}/output")
        steps = handler.steps(project.harness, config, site, benchmark, file)
        self._add_with_hooks(task, site, steps, handler.timeout(config, benchmark), placement)
        task.collect[handler.output] = site.output
        if handler.must_be_listed:
            task.listed_in = site.listing
            task.listed_as = "\n".join(filter(None, [benchmark.name, benchmark.qualified_name]))
        if queued.in_lockstep:
            (step,) = steps
            task.lockstep.group, task.lockstep.benchmark = str(about.block), benchmark.name
            task.lockstep.server = step.server and f"{site.home} {step.server}"
            task.lockstep.is_timed_outside = step.is_timed_outside
        return task

    def trace(self, queued: QueuedTask, benchmarks: Sequence[Measurable], agent: pb.Introduction) -> pb.Task:
        """Return the task that records which code each of the benchmarks runs."""
        project, config = self._project, self._config
        site = self._sources.site(queued.version, agent)
        about = subject_of(queued, project.manifest, self._sources.versions)
        task = new_task(queued, about, {**config.env.set, "PERFTUI_VERSION": site.version.id})
        # Saved inputs are left out, as the tracer belongs to the harness, which does not know them.
        names = [each.name for each in benchmarks if each.kind is not MeasurementKind.SAVED_INPUT]
        batch_under = config.measure.batch_under if project.manifest.batches else 0.0
        tracing = Tracing(
            project.add_list(task, names_file(names), agent), config.measure.timeout, batch_under
        )
        self._add_with_hooks(
            task, site, project.steps.trace(site, tracing), config.build.timeout, pb.Placement()
        )
        task.collect[OUTPUT] = site.output
        return task

    def _add_with_hooks(
        self, task: pb.Task, site: Site, steps: Sequence[Step], timeout: float, placement: pb.Placement
    ) -> None:
        """Add commands to a task, with `measure.before` ahead of them and `measure.after` behind them.

        The limit `measure.memory` and the placement apply only to the commands in `steps`.
        """
        settings = self._config.measure
        if settings.before:
            add_steps(task, site, [shell("measure.before", settings.before)], settings.timeout)
        add_steps(task, site, steps, timeout)
        for step in task.steps[-len(steps) :]:
            step.memory = int(settings.memory)
            step.cpus.extend(placement.cpus)
            step.argv[:] = [*placement.wrapper, *step.argv]
        if settings.after:
            add_steps(task, site, [shell("measure.after", settings.after)], settings.timeout, always=True)
