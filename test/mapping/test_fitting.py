"""The tool that fits `objects.json` still runs on the mapper."""

import numpy as np
from stage import BLUE, FRONT, RED, picture
from truth import Truth

from atres_ros.mapping.association.proposals import propose
from tools.fit_objects import fit, object_examples
from tools.labelled_scans import Labelled, mapped


def test_tables_that_are_fitted_on_a_room_score_its_true_objects_higher():
    graph, points = mapped(picture((RED, BLUE), FRONT)[0].cloud(), Truth(preset="balanced"))
    ids = np.select([points[:, 2] < 0.03, RED.holds(points), BLUE.holds(points)], [0, 1, 2], 3)
    room = Labelled("stage", graph, points, ids, dict(enumerate(("floor", "trash can", "file cabinet", "wall"))))
    tables = fit([room])
    features, targets, _ = object_examples(room, *propose(graph.regions, graph.borders, tables.pairs))
    log_odds = tables.outlines(features)
    assert log_odds[targets == 1].min() > log_odds[targets == 0].max()
