"""Cancelling a long job."""

import threading

import pytest
import torch

from atres_ros.progress import Cancellation, Cancelled, steps


def test_it_stops_at_the_next_step_and_leaves_later_jobs_alone():
    done = []
    with pytest.raises(Cancelled), Cancellation() as cancellation:
        for n in steps(range(5), "counting", bar=False):
            done.append(n)
            if n == 1:
                cancellation.request()
    assert (done, list(steps(range(2), "counting", bar=False))) == ([0, 1], [0, 1])


def test_it_stops_a_model_within_a_step_but_not_another_threads():
    layer, done = torch.nn.Linear(1, 1), []
    with pytest.raises(Cancelled), Cancellation() as cancellation:
        cancellation.request()
        (other := threading.Thread(target=lambda: done.append(layer(torch.ones(1))))).start()
        other.join()
        done.append(layer(torch.ones(1)))
    assert (len(done), layer(torch.ones(1)).shape) == (1, (1,))
