"""Loading an asv suite with asv's own library, which is shipped from the controller.

Importing all of that library takes longer than a round of a fast benchmark. So each benchmark's module and
class are recorded when the benchmarks are listed, and a round imports only what its own benchmark needs.
"""

from __future__ import annotations

import importlib.machinery  # asv_runner uses this without importing it.
import json
import os
import sys
from pathlib import Path
from types import ModuleType

from ..common.context import RunnerError, Site, venv_variables
from ..common.names import asv_names, split_params
from .plan import Plan

TYPE_CHECKING = False  # Importing `typing` would slow the start of a round.
if TYPE_CHECKING:
    from typing import Any

_LIBRARIES = str(Path(__file__).with_name("lib"))
_SELDOM_USED = ("cProfile", "inspect", "tempfile", "textwrap", "tokenize")


class Suite:
    """A version's asv benchmarks.

    Creating an object sets asv's environment variables, and makes a scratch folder the current folder.
    """

    def __init__(self, site: Site, plan: Plan) -> None:
        plan.set_environment(is_building=False)
        os.environ.update(venv_variables(site))
        (site.home / "scratch").mkdir(exist_ok=True)
        os.chdir(site.home / "scratch")
        self._root = plan.suite
        self._index = site.home / "asv-index.json"
        self._places: dict[str, list[str]] = {}
        """The location of each benchmark, by its name.

        A location is the benchmark's module, its class or "", its function, and the module and name of the
        asv class that runs it. A module that can't be imported has an entry too, with only the module's name.
        """

    def discover(self) -> tuple[list[Any], list[str]]:
        """Import the whole suite, and find each benchmark's module and class.

        Returns the benchmarks, and the modules that can't be imported.
        """
        discovery = _library("asv_runner.discovery")
        discovery.update_sys_path(str(self._root))
        make = discovery._get_benchmark

        def make_and_record(attribute: str, module: ModuleType, owner: type | None, function: object) -> Any:
            if benchmark := make(attribute, module, owner, function):
                holder = next(name for name, value in vars(module).items() if value is owner) if owner else ""
                kind = type(benchmark)
                place = [module.__name__, holder, attribute, kind.__module__, kind.__name__]
                self._places.setdefault(benchmark.name, place)
            return benchmark

        discovery._get_benchmark = make_and_record
        benchmarks = list(discovery.disc_benchmarks(str(self._root), ignore_import_errors=True))
        broken = {name.partition(".")[2]: [name] for name in _not_imported(self._root.name)}
        self._places |= broken
        return benchmarks, list(broken)

    def save_index(self) -> None:
        """Write what `discover` has found to an index file."""
        self._index.write_text(json.dumps(self._places))

    def load(self) -> Suite:
        """Read the index file that `save_index` wrote, so that `find` works, and return this suite."""
        self._places = json.loads(self._index.read_text())
        _import_minimal(self._root)
        return self

    def find(self, name: str) -> Any:
        """Return asv's object for a benchmark, with the parameters selected that `name` includes.

        The parameters are looked up by name, because their order may differ between processes.
        """
        base, _ = split_params(name)
        module = importlib.import_module(self._places[base][0])
        if len(self._places[base]) == 1:
            raise RunnerError(f"the module {name} could not be imported when the suite was listed")
        _, holder, attribute, library, kind = self._places[base]
        owners = [getattr(module, holder)(), module] if holder else [module]
        function = getattr(owners[0], attribute)
        benchmark = getattr(_library(library), kind)(base, function, [function, *owners])
        if name not in (names := names_of(benchmark)):
            raise RunnerError(
                f"{name} was listed, but can't be found now; "
                "give its parameters a repr that is the same in every process"
            )
        benchmark.set_param_idx(names.index(name))
        return benchmark

    def import_module_of(self, name: str) -> None:
        """Import what `find` needs for a benchmark, without creating any object of the benchmark's class."""
        module, *_, library, _ = self._places[split_params(name)[0]]
        _library(library)
        importlib.import_module(module)

    def kind_of(self, name: str) -> str:
        """Return the name of the asv class that runs a benchmark, such as `TimeBenchmark`."""
        return self._places[split_params(name)[0]][-1]


def names_of(benchmark: Any) -> list[str]:
    """Return a benchmark's names, one for each combination of its parameters."""
    return asv_names(benchmark.name, benchmark.param_names, benchmark.params)


def _not_imported(name: str) -> list[str]:
    """Return the modules of a package that are missing from `sys.modules`."""
    import pkgutil

    if name not in sys.modules:
        return [name]
    modules = pkgutil.iter_modules(getattr(sys.modules[name], "__path__", []), f"{name}.")
    return [each for module in modules for each in _not_imported(module.name)]


def _library(name: str) -> Any:
    """Import a module of the asv libraries that perftui ships, without leaving them on `sys.path`."""
    sys.path.insert(0, _LIBRARIES)
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(_LIBRARIES)


def _import_minimal(root: Path) -> None:
    """Import only the core of asv's library.

    This skips its search for plugins, and its reading of sources for version hashes that perftui does not
    use.
    """
    sys.modules["asv_runner.benchmarks"] = kinds = ModuleType("asv_runner.benchmarks")
    kinds.__path__ = [f"{_LIBRARIES}/asv_runner/benchmarks"]
    _library("asv_runner").benchmarks = kinds
    stand_ins = {name: _Deferred(name) for name in _SELDOM_USED if name not in sys.modules}
    sys.modules.update(stand_ins)
    _library("asv_runner.benchmarks._base").get_source_code = lambda _: ""
    _library("asv_runner._aux").update_sys_path(str(root))
    for name in stand_ins:
        del sys.modules[name]


class _Deferred(ModuleType):
    """A placeholder for a module, which imports the real one on first use."""

    def __getattr__(self, name: str) -> object:
        return getattr(importlib.import_module(self.__name__), name)
