"""The operator of the whole job knows the true room, and nothing of the scene that the product has."""

from dataclasses import replace

import numpy as np
import pytest
from rooms import BIN, DESK_CHAIR, DOOR, WINDOW

from atres_ros.config import Config
from atres_ros.evaluation.whole_job import job_scores, play_room


def changed(scene, **by_id):
    """Renumbered, so that an id of the true room would mean another object."""
    objects = [replace(item, **by_id.get(f"n{item.id}", {})) for item in scene.objects]
    return replace(scene, objects=tuple(replace(item, id=12 - item.id) for item in objects))


@pytest.mark.parametrize("config", [Config(), Config().with_screen()])
def test_a_perfect_map_gets_every_job_right(office, config):
    scores = job_scores(list(play_room(changed(office), office, config)))
    assert (scores["right"], scores["wrong"]) == (1, 0) and 0 < scores["rounds"] < 2


def test_a_misnamed_landmark_gets_i_do_not_know_and_a_misplaced_box_is_wrong(office):
    moved = {"center": np.array([3.0, 3.5, 0.2])}
    scene = changed(office, **{f"n{DOOR}": {"label": "wardrobe"}, f"n{WINDOW}": {"label": "mirror"}, f"n{BIN}": moved})
    jobs = {job.target.id: job for job in play_room(scene, office, Config())}
    misled = [exchange for exchange in jobs[DESK_CHAIR].exchanges if "wardrobe" in exchange.question]
    assert misled and all(exchange.is_unsure for exchange in misled)
    assert (jobs[BIN].outcome, jobs[BIN].cause) == ("wrong", "mapping")
    assert (jobs[DOOR].outcome, jobs[DOOR].cause) == ("not_found", "naming")
