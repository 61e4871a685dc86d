"""The search of the keyframes, with the real models on the real garage frame."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from garage import SWITCH, covers, painted_over, without

from atres_ros import api
from atres_ros.engine import SearchHooks, numbered
from atres_ros.mapping.mapper import Mapper
from atres_ros.mapping.object_map import ObjectMap
from atres_ros.mapping.search import Search
from atres_ros.readers.example import read_example
from atres_ros.scene.archive import load_scene, save_scene
from atres_ros.scene.render import sensor_frame
from atres_ros.scene.scene import NEW, Scene, SceneObject


@pytest.fixture
def lacking(example):
    return without(example, SWITCH)


def test_what_the_map_lacks_is_found_and_gets_an_id(lacking, tmp_path):
    found = api.ground(lacking, "the light switch").candidates[0].object
    assert found.id not in [item.id for item in lacking.objects]
    assert covers(lacking, found.id, SWITCH) and found.size.max() < 0.3
    assert len(lacking.mask([found.id]).points) == len(found.indices)
    assert api.ground(lacking, "the light switch").candidates[0].object is found
    save_scene(lacking, path := tmp_path / "garage.atres")
    assert api.ground(load_scene(path), "the light switch").candidates[0].object.id == found.id


def test_a_saved_hit_is_still_one_and_so_outlasts_the_next_keyframe(lacking, tmp_path):
    found = api.ground(lacking, "the light switch").candidates[0].object
    save_scene(lacking, path := tmp_path / "garage.atres")
    loaded = load_scene(path)
    assert loaded.object(found.id).hit == found.hit
    (mapper := Mapper(api.perceiver(api.DEFAULTS))).load(loaded)
    mapper.integrate(sensor_frame(read_example()), 5.0, demanded=True)
    assert np.allclose(mapper.scene.object(found.id).center, found.center, atol=0.05)


def test_a_session_keeps_what_a_reply_finds_after_a_name_is_taught(lacking):
    session, named = api.Session(lacking), lacking.objects[0].id
    errand = session.start("the cardboard box")
    session.teach(named, name="rosie")
    errand.reply("the one closest to the light switch")
    assert any(covers(session.scene, item.id, SWITCH) for item in session.scene.objects if item.hit)
    assert session.scene.names == {"rosie": (named,)}


def test_only_a_sentence_that_the_map_cannot_answer_is_searched_for_and_only_once(lacking):
    started, engine = [], api.engine(api.DEFAULTS)
    for sentence in ("the motorcycle", "the giraffe", "the giraffe"):
        result = engine.start(lacking, sentence, hooks=SearchHooks(lambda s=sentence: started.append(s))).result
    assert (started, result.status, lacking.latest) == (["the giraffe"], "not_found", lacking)


def test_a_landmark_is_sought_too(lacking):
    result = api.ground(lacking, "the motorcycle closest to the light switch")
    assert covers(lacking, result.referents[0], SWITCH)


def test_so_is_a_landmark_in_a_reply(lacking):
    result = api.ground(lacking, "the cardboard box", ["the one closest to the light switch"])
    assert result.rounds == 1 and any(covers(lacking, item.id, SWITCH) for item in lacking.latest.objects if item.hit)


def test_so_is_the_object_of_another_step(lacking):
    result = api.ground(lacking, "go to the light switch and then pick up the motorcycle")
    assert any(covers(lacking, item.id, SWITCH) for item in lacking.latest.objects if item.hit)
    assert [step.status != "not_found" for step in result.steps] == [True, True]


def test_two_threads_share_one_search(lacking):
    started, engine = [], api.engine(api.DEFAULTS)
    engine.prepare(lacking)
    hooks = SearchHooks(lambda: started.append(True))
    with ThreadPoolExecutor(2) as threads:
        errands = list(threads.map(lambda _: engine.start(lacking, "the light switch", hooks=hooks), range(2)))
    assert len(started) == 1 and errands[0].result.candidates[0].object is errands[1].result.candidates[0].object


def test_the_same_words_again_leave_a_hit_as_it_is(lacking):
    api.ground(lacking, "the light switch")
    scene = replace(lacking.latest)  # as a map's next scene, which has not been searched
    hit = next(item.hit for item in scene.objects if item.hit)
    assert Search(api.perceiver(api.DEFAULTS)).find(scene, hit.query) == []


def test_a_new_object_does_not_take_the_id_of_an_absent_one():
    mug, absent, new = (SceneObject(n, "mug", np.zeros(3), np.ones(3)) for n in (0, 1, NEW))
    assert numbered(Scene((mug,), absent=(replace(absent, names=("my mug",)),)), [new])[0].id == 2


def test_a_question_searches_before_it_says_no(lacking):
    answer = api.ask(lacking, "is there a light switch?")
    assert answer.short != "no" and any(covers(lacking, n, SWITCH) for n in answer.object_ids)


def test_a_forgotten_object_is_not_found_again_in_the_old_pictures(lacking):
    found = api.ground(lacking, "the light switch").candidates[0].object
    (stored := ObjectMap()).load(replace(lacking.latest))
    stored.forget(found.id)
    result = api.ground(stored.scene, "the light switch")
    assert not any(covers(stored.scene, candidate.object.id, SWITCH) for candidate in result.candidates)


def test_a_flat_thing_that_a_later_keyframe_lacks_has_gone(lacking):
    scene = replace(lacking, keyframes=(*lacking.keyframes, painted_over(lacking, SWITCH)))
    result = api.ground(scene, "the light switch")
    assert not any(covers(scene, candidate.object.id, SWITCH) for candidate in result.candidates)


def test_a_live_map_keeps_a_hit_while_its_keyframes_show_it(lacking):
    engine, frame = api.engine(api.DEFAULTS), sensor_frame(read_example())
    mapper = Mapper(engine.perceiver)
    mapper.load(lacking)
    found = (
        engine.start(mapper.scene, "the light switch", hooks=SearchHooks(keep=mapper.add)).result.candidates[0].object
    )
    mapper.integrate(frame, 5.0, demanded=True)
    kept = mapper.scene.object(found.id)
    assert kept.last_seen_s == 5.0 and np.allclose(kept.center, found.center, atol=0.05)
    mapper.integrate(replace(frame, color=painted_over(lacking, SWITCH).image()), 6.0, demanded=True)
    assert found.id not in [item.id for item in mapper.scene.objects]
