"""What users teach stays with an object as the mapper follows it."""

from stage import BACK, BLUE, FRONT, GREEN, RED, SIDE, picture
from truth import NAMES, Truth

from atres_ros.grounding.grounder import Grounder
from atres_ros.language.triples import Mention, Reading
from atres_ros.mapping.mapper import Mapper
from atres_ros.mapping.settings import MapConfig
from atres_ros.scene.annotations import Annotations, Lesson


def test_a_name_and_a_label_follow_an_object_that_is_carried_off():
    mapper, moved = Mapper(truth := Truth(), MapConfig()), RED.moved_to(-1.5, 1.5)
    for stamp_s, pose in enumerate((FRONT, SIDE), 1):
        mapper.integrate(picture((RED, BLUE, GREEN), pose)[0], stamp_s)
    (red,) = (item.id for item in mapper.scene.objects if item.is_whole and item.label == NAMES[RED.color])
    known = Annotations().taught(Lesson(red, "anna's suitcase", "suitcase"))

    mapper.integrate(picture((BLUE, GREEN), FRONT)[0], 10)
    assert not known.applied(mapper.scene).names
    mapper.integrate(picture((BLUE, GREEN, moved), BACK)[0], 11)
    scene = known.applied(mapper.scene)
    assert moved.holds(scene.mask(list(scene.names["anna's suitcase"])).points).mean() > 0.9

    grounder = Grounder(scene, lambda noun: truth.names(scene, noun))
    suitcases, bins = (grounder.score(Reading(Mention(noun))) for noun in ("suitcase", NAMES[RED.color]))
    assert scene.objects[suitcases.rows[suitcases.log_odds.argmax()]].id == red
    assert red not in [scene.objects[n].id for n in bins.rows]
