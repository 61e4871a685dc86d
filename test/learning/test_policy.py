import json
from dataclasses import replace

import numpy as np
import pytest
from rooms import DESK

from atres_ros import api
from atres_ros.cli.main import main
from atres_ros.config import Config
from atres_ros.dialogue.checks import confirmation
from atres_ros.dialogue.policy import Policy
from atres_ros.evaluation.transcript import play
from atres_ros.language.triples import Constraint
from atres_ros.learning.generator import generate
from atres_ros.learning.policy import LearnedPolicy, load_policy
from atres_ros.learning.train_config import LossConfig


@pytest.fixture(scope="module")
def policy(checkpoint):
    return load_policy(checkpoint, "cpu")


def without(head, checkpoint):
    policy = load_policy(checkpoint, "cpu")
    policy.model.loss = LossConfig(**{head: 0})
    return policy


def test_an_answer_that_rests_on_one_reply_is_checked(policy, office):
    dialogue = api.start(office, "the mug", policy=policy)
    assert dialogue.reply("yes").status == "ambiguous"
    assert api.start(office, "the broken desk", policy=policy).result.status == "ambiguous"


def test_the_selector_beats_a_random_one_in_new_rooms(policy, checkpoint, tmp_path):
    rows = generate(tmp_path, rooms=3, seed=2)
    scenes = {path: api.scan(path) for path in {row.scene for row in rows}}

    def played(policy):
        dialogues = [play(scenes[r.scene], r.text, r.targets, policy=policy, last_resorts=False) for r in rows]
        return np.mean([d.cut(2).is_right for d in dialogues]), np.mean([len(d.rounds) for d in dialogues])

    (right, rounds), (right_by_chance, rounds_by_chance) = played(policy), played(without("sel", checkpoint))
    assert right > right_by_chance
    assert rounds < rounds_by_chance


def test_it_asks_its_best_trait_and_never_twice(policy, office):
    dialogue, asked = api.start(office, "the chair", policy=policy), []
    while dialogue.question:
        assert dialogue.question.options == (policy.ranked(dialogue.state)[0],)
        asked.append(dialogue.question.text)
        dialogue.reply("I don't know")
    assert (len(set(asked)), dialogue.result.status) == (6, "ambiguous")


def test_yes_and_no_keep_different_candidates(policy, office):
    state = api.start(office, "the chair").state
    questions, holds = [state.yes_no(trait) for trait in state.traits], np.array([t.holds for t in state.traits])
    yes, no = (np.array([policy.weigh(state, question, answer)[:-1] for question in questions]) for answer in (0, 1))
    assert (yes > no)[holds > 0.9].mean() > 0.6
    assert (yes < no)[holds < 0.1].mean() > 0.6
    assert not np.allclose(yes[0], Policy().weigh(state, questions[0], 0)[:-1])


@pytest.mark.parametrize("sentence", ["the piano", "the chairs", "the two blue chairs", "xqzt", "the desk"])
def test_what_needs_no_choice_ends_as_by_default(policy, office, sentence):
    assert api.start(office, sentence, policy=policy).result == api.start(office, sentence).result


def test_confirmations_and_unknown_constraints_are_weighed_as_by_default(policy, office):
    state = api.start(office, "the chair").state
    state.traits.append(unknown := replace(state.traits[0], constraint=Constraint("attribute", "smell", "sweet")))
    assert unknown not in policy.ranked(state)
    for question in (confirmation(state.candidates, state.traits, state.belief), state.yes_no(unknown)):
        np.testing.assert_array_equal(policy.weigh(state, question, 0), Policy().weigh(state, question, 0))


def test_a_rule_serves_in_place_of_an_untrained_head(policy, checkpoint, office):
    state = api.start(office, "the chair").state
    shuffled = without("sel", checkpoint).ranked(state)
    assert shuffled != policy.ranked(state) and set(shuffled) == set(policy.ranked(state))
    question = state.yes_no(shuffled[0])
    assert (without("cand", checkpoint).weigh(state, question, 1) == Policy().weigh(state, question, 1)).all()
    counting = without("stop", checkpoint)
    counting.model.network = counting.model.network.model_copy(update={"beta": 1e-30})
    assert [counting.status(s, 0.8) for s in (state, api.start(office, "the desk").state)] == ["ambiguous", "found"]


def test_the_setting_serves_it_and_loads_it_once(policy, checkpoint, office, office_file, capsys):
    config, question = Config(checkpoint=str(checkpoint)), api.start(office, "the chair", policy=policy).result.question
    assert isinstance(api.configured_policy(config), LearnedPolicy)
    assert api.configured_policy(config) is api.configured_policy(config)
    assert (
        api.ground(office, "the chair", config=config).question == question != api.ground(office, "the chair").question
    )
    assert api.ground(office, "the desk", config=config).selected == (DESK,)
    assert main(["ground", str(office_file), "the chair", "--json", "--checkpoint", str(checkpoint)]) == 0
    assert json.loads(capsys.readouterr().out)["question"] == question
