"""Joining runs into one line, ordering versions, commit links and renames."""

import pytest

from perftui.history.index.join import RunValue, run_scales, scaled_points
from perftui.history.index.order import in_order
from perftui.history.projects.describe import commit_url, current_name


def join(values, threshold, floor=0.0):
    return scaled_points(values, run_scales(values, threshold, floor))


def run(number, margin=0.01, **values):
    """Return the values of one run. A keyword like `v3=10` gives the value at position 3."""
    return [
        RunValue(int(place[1:]), number, value, value * (1 - margin), value * (1 + margin), b"")
        for place, value in values.items()
    ]


def test_the_past_is_scaled_to_the_newest_machines():
    points = join([*run(1, v0=10, v1=12), *run(2, v1=24, v2=24), *run(3, v2=6, v3=9)], 0.02)
    assert [each.value for each in points] == pytest.approx([5, 6, 6, 9])
    assert [each.measured for each in points] == [10, 24, 6, 9]
    assert points[0].low == pytest.approx(4.95)


def test_noise_at_a_shared_version_scales_nothing():
    points = join([*run(1, 0.05, v0=10, v1=10), *run(2, 0.05, v1=10.5, v2=10)], 0.02)
    assert [each.value for each in points] == [10, 10.5, 10]


def test_a_zero_at_a_shared_version_scales_nothing():
    assert [each.value for each in join([*run(1, v0=3, v1=0), *run(2, v1=2)], 0.02)] == [3, 2]


def test_links_outrank_dates_and_a_cycle_loses_no_version():
    precedence = {number: (time, 0, 0, "") for number, time in enumerate([9, 1, 5, 3])}
    assert in_order(precedence, [(0, 1)]) == [3, 2, 0, 1]
    assert in_order(precedence, [(0, 1), (1, 0), (1, 2)]) == [3, 1, 2, 0]


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("git@example.com:team/shop.git", "https://example.com/team/shop/commit/{commit}"),
        ("ssh://git@example.com:2222/team/shop", "https://example.com/team/shop/commit/{commit}"),
        ("https://me:token@example.com:8443/shop.git/", "https://example.com:8443/shop/commit/{commit}"),
        ("/srv/git/shop.git", ""),
        ("../shop.git", ""),
        ("shop.git/inner", ""),
    ],
)
def test_commits_link_to_the_remote_without_its_login(remote, expected):
    assert commit_url(remote) == expected


def test_a_rename_into_its_own_group_leaves_new_members_alone():
    renamed = {"parse": "parse/small"}
    names = ["parse", "parse/small", "parse/large", "parser"]
    assert [current_name(name, renamed) for name in names] == ["parse/small", *names[1:]]


def test_a_difference_below_the_floor_scales_nothing():
    points = join([*run(1, v0=16, v1=0.00001), *run(2, v1=0.0003)], 0.02, floor=0.5)
    assert [each.value for each in points] == [16, 0.0003]
