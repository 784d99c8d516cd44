"""Choosing dependencies and installing them, without a network."""

import os
import shutil
import subprocess
import venv

import pytest

from perftui_runners.common.context import RunnerError, Site
from perftui_runners.python.environment import generated_files
from perftui_runners.python.environment.project import Dependencies, Project
from tests.support.toolchains.python_versions import PythonVersion, write_files, write_wheel

PYPROJECT = """
    [project]
    dependencies = ["base"]
    optional-dependencies.Fast_Path = ["quick"]

    [dependency-groups]
    tests = ["checker"]
    bench = [{ include-group = "tests" }, "timer"]
    dev = ["linter"]
"""


@pytest.fixture
def project_of(tmp_path):
    def project_of(files):
        write_files(tmp_path, files)
        return Project(Site(tmp_path, tmp_path, tmp_path))

    return project_of


@pytest.fixture
def bare_python(tmp_path):
    """An interpreter with neither pip nor ensurepip, like that of a Debian cloud image."""
    venv.create(tmp_path / "bare", symlinks=True)
    packages = next(tmp_path.glob("bare/lib/*/site-packages"))
    (packages / "bare.pth").write_text("import sys; sys.modules['ensurepip'] = None\n")
    return str(tmp_path / "bare/bin/python")


def printed_by(version, code):
    """Return what some code prints in the version's environment.

    The sources are first on the path, where pytest often puts them.
    """
    command = [version.home / "venv/bin/python", "-c", code]
    return subprocess.check_output(command, cwd=version.checkout, text=True).strip()


def test_extras_and_groups_are_expanded_and_those_that_a_version_lacks_left_out(project_of):
    wanted = Dependencies(["fast-path", "later"], ["bench", "later"], ["numpy<3", "later.txt"])

    lines = project_of({"pyproject.toml": PYPROJECT}).requirement_lines(wanted)

    assert list(lines) == ["base", "quick", "checker", "timer", "numpy<3"]


def test_a_requirements_file_is_read_as_powershell_saves_it_or_refused_with_advice(project_of):
    wanted, text = Dependencies([], [], ["wanted.txt"]), "# für Tests\r\nrates==2\r\n"

    assert list(project_of({"wanted.txt": text.encode("utf-16")}).requirement_lines(wanted)) == ["rates==2"]
    with pytest.raises(RunnerError, match=r"wanted\.txt is not UTF-8 text; save it as UTF-8"):
        list(project_of({"wanted.txt": text.encode("cp1252")}).requirement_lines(wanted))


def test_requirements_files_lose_their_hashes_and_their_copy_of_the_project(project_of, tmp_path):
    files = {
        "pyproject.toml": PYPROJECT,
        "needs/test.txt": "-r more.txt\n-c pins.txt\n-e .[fast-path]  # itself\n",
        "needs/more.txt": "-r test.txt\nsix==1.16.0 \\\n  --hash=sha256:00\n",
    }

    lines = project_of(files).requirement_lines(Dependencies(requirements=["needs/test.txt"]))

    assert set(lines) == {"base", "quick", "six==1.16.0", f"-c {(tmp_path / 'needs/pins.txt').as_uri()}"}


@pytest.mark.parametrize(
    ("files", "usual"),
    [
        ({"pyproject.toml": PYPROJECT}, Dependencies(groups=["bench", "tests"])),
        ({"requirements-dev.txt": ""}, Dependencies(requirements=["requirements-dev.txt"])),
        ({}, None),
    ],
)
def test_development_dependencies_are_the_last_resort(project_of, files, usual):
    assert project_of(files).usual_test_dependencies() == usual


def test_a_source_folder_that_shadows_the_build_gets_the_built_files(tmp_path):
    source = {"shop/__init__.py": "from shop.built import ANSWER"}
    version = PythonVersion(tmp_path, source)
    write_wheel(version.home / "artifacts/project", "shop", "1", {**source, "shop/built.py": "ANSWER = 42"})

    version.run(version.harness.install(version.site))

    assert printed_by(version, "import shop; print(shop.ANSWER)") == "42"


def test_a_checkout_without_packaging_wins_over_an_installed_copy(tmp_path):
    version = PythonVersion(tmp_path, {"src/shop.py": "ORIGIN = 'commit'"})
    write_wheel(version.home / "artifacts/dependencies", "shop", "1", {"shop.py": "ORIGIN = 'release'"})

    version.run(version.harness.install(version.site))

    assert printed_by(version, "import shop; print(shop.ORIGIN)") == "commit"


@pytest.mark.slow
def test_an_instance_without_pip_needs_the_controllers(tmp_path, bare_python):
    version = PythonVersion(
        tmp_path, {"asv.conf.json": '{"matrix": {"rates": []}}'}, kind="asv", python=bare_python
    )
    write_wheel(tmp_path / "index", "rates", "1", {"rates.py": "RATE = 3"})
    assert "neither pip nor ensurepip" in version.run(version.harness.build(version.site), succeeds=False)
    shutil.rmtree(version.home / "artifacts")

    version.add_libraries("spare").build(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(tmp_path / "index"))

    assert printed_by(version, "import rates; print(rates.RATE)") == "3"


def test_what_an_incremental_build_found_up_to_date_is_among_the_artifacts(tmp_path):
    site = Site(tmp_path / "version", tmp_path / "incremental/src", tmp_path)
    write_files(site.home / "src", {"source.c": ""})
    write_files(site.checkout, {"source.c": "", "made.so": ""})

    generated_files.snapshot(site)
    generated_files.save(site)

    assert [path.name for path in site.generated.iterdir()] == ["made.so"]


def test_a_wheel_brings_its_scripts_and_data_also_to_a_path_with_a_space(tmp_path):
    version = PythonVersion(tmp_path, {"README": ""}, name="a version")
    files = {
        "tool/__init__.py": "class Main:\n    def run(): print('entered')",
        "tool-1.dist-info/entry_points.txt": "[console_scripts]\nEnter = tool:Main.run [extra]",
        "tool-1.data/scripts/script": "#!python\nimport extra; print(extra.WORD)",
        "tool-1.data/platlib/extra.py": "WORD = 'scripted'",
        "tool-1.data/data/share/tool.txt": "shared",
    }
    write_wheel(version.home / "artifacts/dependencies", "tool", "1", files)

    version.run(version.harness.install(version.site))

    venv = version.home / "venv"
    assert subprocess.check_output(venv / "bin/Enter", text=True) == "entered\n"
    assert subprocess.check_output(venv / "bin/script", text=True) == "scripted\n"
    assert (venv / "share/tool.txt").read_text() == "shared"


def test_versions_share_a_dependency_but_not_what_they_put_into_its_package(tmp_path):
    versions = [PythonVersion(tmp_path, {"README": ""}, name=name) for name in "ab"]
    for version in versions:
        write_wheel(version.home / "artifacts/dependencies", "host", "1", {"host/__init__.py": ""})
        own = {"host/guest.py": f"NAME = {version.home.name!r}"}
        write_wheel(version.home / "artifacts/project", "guest", "1", own)
        version.run(version.harness.install(version.site))
        os.utime(
            next(version.home.glob("venv/lib/*/*/host/guest.py")), (0, 0)
        )  # Bytecode can't tell them apart.

    assert [printed_by(each, "from host.guest import NAME; print(NAME)") for each in versions] == ["a", "b"]
    assert os.path.samefile(*tmp_path.glob("[ab]/venv/lib/*/*/host/__init__.py"))
