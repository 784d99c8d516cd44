import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perftui.formats.names import split_params, with_params

WORDS = st.text("ab1%2C,=[]/ \né", max_size=6)


def test_parameters_are_sorted_and_escaped():
    assert with_params("Parse", {"size": 10, "mode": "a,b"}) == "Parse[mode=a%2Cb,size=10]"
    assert with_params("Parse", {}) == "Parse"


@pytest.mark.parametrize("name", ["plain", "test_x[1-2]", "test_x[a=b=c]", "test_x[]", "[a=b]"])
def test_other_brackets_stay_in_the_name(name):
    assert split_params(name) == (name, {})


@settings(database=None, deadline=None)
@given(WORDS.filter(bool), st.dictionaries(WORDS.filter(bool), WORDS, min_size=1, max_size=3))
def test_splitting_undoes_joining(name, params):
    assert split_params(with_params(name, params)) == (name, params)
