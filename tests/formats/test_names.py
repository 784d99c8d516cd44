import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perftui_runners.common.names import asv_names, split_params, with_params
from perftui_runners.common.stable_names import stable_name
from tests.formats.saved import read

WORDS = st.text("ab1%2C,=[]/ \né", max_size=6)


def test_parameters_are_sorted_and_escaped():
    assert with_params("Parse", {"size": 10, "mode": "a,b"}) == "Parse[mode=a%2Cb,size=10]"
    assert with_params("Parse", {}) == "Parse"


@pytest.mark.parametrize("name", ["plain", "test_x[1-2]", "test_x[a=b=c]", "test_x[]", "[a=b]"])
def test_other_brackets_stay_in_the_name(name):
    assert split_params(name) == (name, {})


@pytest.mark.parametrize(
    ("reprs", "labels"),
    [
        (["'a'", "'b'"], ["a", "b"]),
        (["'1'", "1"], ["'1'", "1"]),
        (["<A at 0x1f>", "<A at 0x2f>"], ["<A>", "<A> #2"]),
        (["'a'", "'1'", "1", "<A at 0x1f>", "<A at 0x2f>"], ["a", "'1'", "1", "<A>", "<A> #2"]),
        (["{'b', 'a'}", "{10, 2}"], ["{'a'%2C 'b'}", "{10%2C 2}"]),
    ],
)
def test_asvs_parameters_get_distinct_and_stable_names(reprs, labels):
    assert asv_names("a", ["p", "p"], [reprs, ["1"]]) == [f"a[p1={each},p2=1]" for each in labels]


@settings(database=None, deadline=None)
@given(WORDS.filter(bool), st.dictionaries(WORDS.filter(bool), WORDS, min_size=1, max_size=3))
def test_splitting_undoes_joining(name, params):
    assert split_params(with_params(name, params)) == (name, params)


@pytest.mark.parametrize(
    ("name", "stable"),
    [
        ("t[<function f at 0x7f3a2c1d4e50>-<Mock id='140234567890123'>]", "t[<function f>-<Mock>]"),
        ("adds(shop.Cart@1b6d3586, [I@4554617c)", "adds(shop.Cart, [I)"),
        ("BenchmarkA/0xc000012345", "BenchmarkA/0x"),
        ("cart.BenchmarkA/0x16a3639f0090", "cart.BenchmarkA/0x"),
        ("BenchmarkA/{0x2b1f6c9a4010_5_0x2b1f6c9a4018}", "BenchmarkA/{0x_5_0x}"),
        ("BenchmarkA/a.T{n:(*int)(0x2b1f6c9a4010)}", "BenchmarkA/a.T{n:(*int)(0x)}"),
        ("t[frozenset({'b, }', ('c', {'z', 'y'}), 'a'})]", "t[frozenset({'a', 'b, }', ('c', {'y', 'z'})})]"),
        *(
            (name, name)
            for name in (
                "t[{'b': 1, 'a': 2}]",
                "mask/0xffffffffffff",
                "BenchmarkA/mask_0xff0000000000_5",
                "BenchmarkA/{0x7fffffff_5}",
                "BenchmarkA/0x123456789abc",
                "t[0x16a3639f0090]",
                "lib@abc1234",
                "t[read at 0x10]",
                "bob.Smith@abcdef.com",
                "a{(, 'b",
            )
        ),
    ],
)
def test_a_stable_name_has_no_address_and_no_order_of_a_set(name, stable):
    assert stable_name(name) == stable


def test_go_names_that_become_equal_are_numbered_as_go_does():
    text = "BenchmarkA/0x16a3639f0090-2 10 5 ns/op\nBenchmarkA/0x16a3639f0098-2 10 7 ns/op\n"
    assert [entry.series.benchmark for entry in read(text)] == ["BenchmarkA/0x", "BenchmarkA/0x#01"]
