"""Programs that join lockstep through emit.py and emit.h."""

import shutil
import time
from itertools import groupby
from statistics import median
from textwrap import dedent

import pytest

from perftui import emit
from tests.support.programs import oldest_python, require
from tests.support.toolchains.commands import comma_locale, compile_with_emitter
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

PRELUDE = """
import os, subprocess, sys, time
from emit import *
N = int(os.environ["N"])
def noting(word):
    return lambda: os.write(notes, f"{word} {N}\\n".encode()) and sum(range(10**4 * (1 + 3 * N)))
notes = os.open(os.environ["NOTES"], os.O_WRONLY | os.O_APPEND)
"""
C = r"""
#include <locale.h>
#include "emit.h"
static void work(void *notes) {
    for (volatile int left = 20000 * (1 + 3 * atoi(getenv("N"))); left; left--) {}
    fprintf((FILE *)notes, "a %s\n", getenv("N"));
    fflush((FILE *)notes);
}
int main(int count, char **words) {
    FILE *notes = fopen(getenv("NOTES"), "a");
    setlocale(LC_ALL, "");
    if (count > 1) return system(words[1]) != 0;
    return perftui_measure(NULL, "a", work, notes);
}
"""


@pytest.fixture
def python(tmp_path):
    """A function that saves a program beside a copy of emit.py, and returns the command that runs it."""
    shutil.copy(emit.__file__, tmp_path)

    def save(source, name="bench"):
        (file := tmp_path / f"{name}.py").write_text(PRELUDE + dedent(source))
        # To the agent, a file that two versions read is a conflict if it has changed a moment ago.
        wait_for(lambda: time.time() - file.stat().st_ctime > 0.1, "the program's file to age")
        return f"{oldest_python()} -B -E -S {file}"

    return save


@pytest.fixture
def c_program(tmp_path):
    return compile_with_emitter(tmp_path / "program", C, "cc", "-O2")


def changes_of_version(notes, word):
    return len(list(groupby(line for line in notes if line.startswith(word)))) - 1


async def assert_took_turns(project):
    results = await project.measure()

    first, second = (median(project.times(result)["a"]) for result in results)
    assert [result["lockstep"] for result in results] == [{"versions": 2}] * 2
    assert changes_of_version(project.take_notes(), "a") > 20
    assert 2 < second / first < 8
    assert 1e-6 < first < 0.01


async def test_a_python_program_takes_turns(commands, python):
    await assert_took_turns(commands(*[python("measure('a', noting('a'))")] * 2))


async def test_a_slow_first_call_of_a_c_program_does_not_count(commands, tmp_path):
    source = r"""
    #include "emit.h"
    static void work(void *is_loaded) {
        if (*(volatile int *)is_loaded) return;
        while (clock() < atoi(getenv("N")) * CLOCKS_PER_SEC / 3) {}
        *(volatile int *)is_loaded = 1;
    }
    static int is_loaded;
    int main(void) { return perftui_measure(NULL, "a", work, &is_loaded); }
    """
    project = commands(*[str(compile_with_emitter(tmp_path / "program", source, "cc", "-O2"))] * 2)

    usual, slow_at_first = (project.times(result)["a"] for result in await project.measure())

    assert max(slow_at_first) < 4 * max(usual)


async def test_each_benchmark_of_a_program_keeps_its_own_lead_in(commands, python):
    """The first call after the other version's turn stands for one that has to refill the caches."""
    source = """
    import mmap
    last = mmap.mmap(os.open(os.environ["NOTES"] + ".last", os.O_RDWR), 1)
    def cold():
        is_cold, last[0] = last[0] != N, N
        end = time.thread_time() + (8e-4 if is_cold and N else 1e-4)
        while time.thread_time() < end:
            pass
    measure("a", cold)
    measure("b", lambda: None)
    measure("c", lambda: None)
    """
    project = commands(*[python(source)] * 2)
    (project.folder / "notes.last").write_text("-")

    for _ in range(2):
        first, second = (median(project.times(result)["a"]) for result in await project.measure())
        assert second / first < 1.2


async def test_a_c_program_takes_turns_even_in_a_locale_with_commas(commands, c_program, tmp_path):
    variables = " ".join(f"{name}={value}" for name, value in comma_locale(tmp_path).items())
    await assert_took_turns(commands(*[f"unset LC_ALL; {variables} {c_program}"] * 2))


async def test_the_stack_moves_with_each_round_on_a_machine_without_address_randomisation(commands, tmp_path):
    source = r"""
    #include "emit.h"
    static void work(void *calls) { ++*(volatile long *)calls; }
    int main(void) {
        long calls = 0;
        FILE *notes = fopen(getenv("NOTES"), "a");
        fprintf(notes, "%p\n", (void *)&calls);
        fclose(notes);
        return perftui_measure(NULL, "a", work, &calls);
    }
    """
    program = compile_with_emitter(tmp_path / "program", source, "cc", "-O2")
    project = commands(*[f"PERFTUI_ROUND=1 {require('setarch')} -R {program}"] * 2)

    for _ in range(6):
        await project.measure()

    addresses = project.take_notes()
    assert addresses[::2] == addresses[1::2]
    assert len(set(addresses)) > 2


async def test_versions_with_different_benchmarks_take_turns_in_those_that_they_share(commands, python):
    source = "for name in ['az', 'anz'][N]: measure(name, noting(name), size=3)"
    project = commands(*[f'echo "seed $PYTHONHASHSEED" >> $NOTES; {python(source)}'] * 2)
    await project.measure()
    project.take_notes()

    older, newer = await project.measure()

    notes = project.take_notes()
    assert list(project.times(older)) == ["a[size=3]", "z[size=3]"]
    assert list(project.times(newer)) == ["a[size=3]", "n[size=3]", "z[size=3]"]
    assert min(changes_of_version(notes, "a"), changes_of_version(notes, "z")) > 10
    (seed,) = {line.removeprefix("seed ") for line in notes if line.startswith("seed ")}
    assert seed.isdigit()


@pytest.mark.parametrize("place", [0, 1, 2])
async def test_a_version_that_does_not_join_keeps_its_block_out_of_lockstep(commands, python, place):
    """Otherwise only some versions' times would leave out what other programs took."""
    programs = [python("measure('a', noting('a'))")] * 2
    programs.insert(place, python("emit('a', 7, unit='s')", "old"))
    project = commands(*programs)

    for _ in range(2):
        results = await project.measure()

        assert [result["lockstep"] for result in results] == [
            {"reason": "its program does not take turns"}
        ] * 3
        assert [project.times(result)["a"] == (7,) for result in results] == [n == place for n in range(3)]


@pytest.mark.parametrize(
    "source",
    [
        "with timed('all'): measure('a', noting('a'))",
        "os.wait() if os.fork() else measure('a', noting('a'))",
        "measure('a', noting('a')) if sys.argv[1:] else subprocess.run([sys.executable, __file__, 'x'])",
    ],
    ids=["timed", "fork", "child"],
)
async def test_work_that_something_else_may_be_timing_takes_no_turns(commands, python, source):
    project = commands(python(source))

    (result,) = await project.measure()

    assert any(name.endswith("a") for name in project.times(result))
    assert result["lockstep"] == {"reason": "its program does not take turns"}


async def test_a_program_that_a_c_benchmark_starts_takes_no_turns(commands, c_program):
    project = commands(f"{c_program} {c_program}")

    (result,) = await project.measure()

    assert (list(project.times(result)), "reason" in result["lockstep"]) == (["a"], True)


async def test_programs_and_threads_that_measure_at_once_use_the_pipes_in_turn(commands, python, c_program):
    source = """
    import threading
    for name in "bc": threading.Thread(target=measure, args=(name, noting(name))).start()
    """
    project = commands(*[f"{c_program} > own & {python(source)}; wait; cat own"] * 2)

    for result in await project.measure():
        assert sorted(project.times(result)) == ["a", "b", "c"]
        assert result["lockstep"].get("versions"), result["lockstep"]


async def test_a_program_that_goes_on_after_its_work_fails_still_gets_its_other_results(commands, python):
    source = """
    left = list(range(50))
    try: measure("a", left.pop)
    except IndexError: emit("b", 7, unit="s")
    """
    project = commands(*[python(source)] * 2)

    assert [project.times(result) for result in await project.measure()] == [{"b": (7,)}] * 2
