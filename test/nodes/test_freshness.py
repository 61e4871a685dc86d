import numpy as np

from atres_ros.nodes.inputs.freshness import Freshness


def fault_after(lags_s):
    freshness = Freshness(max_age_s=2.0)
    for n, lag_s in enumerate(lags_s):
        freshness.note(1000 + 0.2 * n - lag_s, 1000 + 0.2 * n)
    return freshness.stamp_fault()


def test_a_clock_that_came_late_and_has_caught_up_leaves_no_fault():
    assert fault_after([*np.linspace(0, -3.5, 10), *np.linspace(-3.5, 0, 40), *np.zeros(30)]) == ""


def test_a_backlog_that_keeps_growing_is_a_fault_whatever_the_offset():
    assert all("behind" in fault_after(np.linspace(start_s, start_s + 8, 100)) for start_s in (0, -4, -100, 100))
