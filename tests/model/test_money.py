from perftui.model.money import cost_of, dollars


def test_instances_are_billed_by_the_started_minute():
    assert dollars(cost_of([54.37 * 60] * 6, 0.0547)) == "$0.3009"
    assert [cost_of([seconds], 60) for seconds in (0, 0.1, 60, 60.1)] == [0, 1, 1, 2]
