from dataclasses import replace

import numpy as np
import rooms

from atres_ros.grounding.grounder import Grounder
from atres_ros.language.triples import Mention, Reading


def test_pieces_in_one_place_are_one_candidate_and_a_neighbour_is_another():
    places = ([0, 0, 0.5], [0.1, 0, 0.6], [0.6, 0, 0.5])
    scene = rooms.room(*(rooms.thing(n, "plant", place, [0.6, 0.6, 1 - 0.1 * n]) for n, place in enumerate(places)))
    grounder = Grounder(replace(scene, embedder="any"), lambda asked: (["plant"], np.ones((3, 1))))
    assert grounder.score(Reading(Mention("plant"))).rows.tolist() == [0, 2]
