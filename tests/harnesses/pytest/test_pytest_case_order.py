"""Cases that pytest names by their position, and that come from a set."""

import pytest

from tests.support.toolchains.python_versions import PythonVersion

pytestmark = pytest.mark.slow

TESTS = """
    import pytest

    class Cart:
        def __init__(self, name):
            self.name = name

    CASES = {(name, 10**5000) for name in "abcdef"}

    def note(case):
        with open("notes", "w") as file:
            file.write(str(case))

    @pytest.mark.parametrize("case", CASES)
    def test_set(case): note(case[0])

    @pytest.mark.parametrize(argnames="cart", argvalues={Cart(name) for name in "abcdef"})
    def test_objects(cart): note(cart.name)

    @pytest.mark.parametrize("case", {(8, 1), (2, 2), (6, 3)})
    def test_numbers(case): note(case)

    @pytest.fixture(params=list(CASES))
    def listed(request): return request.param

    def test_list(listed): note(listed[0])
"""


@pytest.fixture
def version(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    version = PythonVersion(tmp_path, {"test_a.py": TESTS}).borrow_venv()
    version.names()
    return version


def case_of(version, name, seed):
    version.measure(f"test_a.py::{name}", PYTHONHASHSEED=str(seed))
    return (version.checkout / "notes").read_text()


@pytest.mark.parametrize("name", ["test_set[case1]", "test_objects[cart1]"])
def test_a_set_of_cases_is_sorted(version, name):
    assert [case_of(version, name, seed) for seed in range(3)] == ["b"] * 3


def test_a_set_of_numbers_keeps_its_order(version):
    first, *_ = cases = {(8, 1), (2, 2), (6, 3)}
    assert first != min(cases)
    assert case_of(version, "test_numbers[case0]", 1) == str(first)


def test_a_round_fails_if_it_gets_another_case_than_was_listed(version):
    name = "test_list[listed0]"
    listed = case_of(version, name, 0)

    step = version.harness.measure(version.site, f"test_a.py::{name}")
    assert "come in another order in each process" in version.run([step], succeeds=False, PYTHONHASHSEED="1")

    version.names(PYTHONHASHSEED="1")
    assert case_of(version, name, 1) != listed
