"""Running the steps of a harness for compiled benchmarks on one version, as an agent would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

from perftui.config.validation import validate
from perftui.harnesses.base import OUTPUT, Site
from perftui.harnesses.registry import harness_type
from perftui.model.results import TaskResult
from perftui.model.version import Version
from perftui.model.work import Outcome, TaskKind, TaskSubject
from tests.support.toolchains.python_versions import write_files
from tests.support.toolchains.runners import ship_runners

# These are read before a test gets its empty home. They hold the toolchains, their mirrors, and Go's cache of
# its standard library.
_HOME = Path.home()
_PLACES = {"RUSTUP_HOME": ".rustup", "CARGO_HOME": ".cargo", "GOCACHE": ".cache/go-build"}
TOOLCHAINS = {name: os.environ.get(name, str(_HOME / place)) for name, place in _PLACES.items()}


def harness_of(kind, command=None, **settings):
    harness = harness_type(kind)
    return harness(validate(harness.settings_type, settings, table="harness"), command)


class CompiledVersion:
    """One version of a compiled project, whose steps run in subprocesses."""

    benchmark = ""
    """The benchmark that results are said to be of, for a harness whose output does not name it."""

    def __init__(self, home, harness, files, cache=None, checkout=None):
        self.home, self.harness, self.files = home, harness, files
        self.checkout = checkout or home / "src"
        home.mkdir(parents=True)
        write_files(self.checkout, files)
        runners = ship_runners(home.parent / "probes", harness.runner_folders)
        paths = (home, self.checkout, home / "listing", home / "output", runners, cache or home / "cache")
        self.site = Site(Version("0" * 40), *map(str, paths), sys.executable)

    def run(self, steps, succeeds=True):
        for step in steps:
            env = {**os.environ, **TOOLCHAINS, **step.env}
            done = subprocess.run(step.argv, cwd=self.checkout, env=env, capture_output=True, text=True)
            if done.returncode:
                break
        assert (done.returncode == 0) == succeeds, done.stderr + done.stdout
        assert "Traceback" not in done.stderr
        return done.stderr + done.stdout

    def build(self, succeeds=True):
        return self.run(self.harness.build(self.site), succeeds)

    def moved(self, home):
        """Return a version in another folder that has only this one's artifacts and a fresh checkout."""
        other = CompiledVersion(home, self.harness, self.files)
        shutil.copytree(self.home / "artifacts", home / "artifacts")
        return other

    def names(self):
        self.run(self.harness.list_benchmarks(self.site))
        return (self.home / "listing").read_text().splitlines()

    def step(self, *names):
        """Return the step that measures a round. Several names are measured in one process."""
        (self.home / "names").write_text("\n".join(names))
        together = self.harness.measure_together(self.site, str(self.home / "names"))
        return together if names[1:] else self.harness.measure(self.site, names[0])

    def measure(self, *names):
        """Measure a round, and return its series by benchmark and metric."""
        self.run([self.step(*names)])
        return self.parse((self.home / "output").read_text())

    def parse(self, output):
        subject = TaskSubject(TaskKind.MEASURE, "", self.benchmark)
        result = TaskResult("", "", subject, Outcome.OK, 0, 0, files={OUTPUT: output})
        return {(series.benchmark, series.metric): series for series in self.harness.parse(result)}

    def failure(self, name):
        return self.run([self.harness.measure(self.site, name)], succeeds=False)


def slowdown(rows, benchmark, fast, slow):
    """Return how many times as long a benchmark takes in the version `slow` as in `fast`."""

    def seconds(version):
        key = (version, benchmark, "time")
        cell = (row for row in rows if (row["version"], row["benchmark"], row["metric"]) == key)
        return median(min(row["values"]) for row in cell)

    return seconds(slow) / seconds(fast)
