import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from showsay import BadInputError, connect
from showsay.simulation.language import LANGUAGES
from showsay.simulation.scenario import sample_scenario
from showsay.simulation.speech_synthesis import synthesize_utterance
from showsay_ptmove.workers.translator import TranslatorClient
from testing import corpora, simulated_lessons
from testing.commands import run_json_command
from testing.corpora import shuffle_copy, write_lesson
from testing.polling import wait_until
from testing.teaching import open_rows, run_commands, teach_episodes
from tests.conftest import run_cli


def measure_accuracy(learner, episodes):
    return np.mean([is_correct for _, is_correct in run_commands(learner, episodes)])


def find_motion_ids(learner, episodes):
    """The id of each true motion."""
    with open_rows(learner, [episode.row for episode in episodes]) as rows:
        return {
            episode.meaning["motion"]: learner.describe(row).meaning["motion"]
            for episode, row in zip(episodes, rows, strict=True)
        }


def list_motions(learner):
    return [concept for concept in learner.inspect().concepts if concept.kind == "motion"]


def test_motions_their_number_and_their_words_are_found(trained_learner, track_lesson):
    assert [concept.id for concept in list_motions(trained_learner)] == [
        f"motion-{number}" for number in range(1, 6)
    ]
    assert measure_accuracy(trained_learner, track_lesson.test_episodes) >= 0.9


def test_evaluate_matches_discovered_concepts_to_labels_one_to_one(trained_learner, track_lesson):
    with open_rows(
        trained_learner, [episode.row | episode.meaning for episode in track_lesson.test_episodes]
    ) as rows:
        evaluation = trained_learner.evaluate(rows)
    assert evaluation.exact >= 0.9
    assert {label: key for key, label in evaluation.mapping.items() if key != label} == find_motion_ids(
        trained_learner, track_lesson.test_episodes
    )


def test_a_new_motion_is_learned_incrementally_from_two_episodes(trained_learner, track_lesson):
    before = measure_accuracy(trained_learner, track_lesson.test_episodes)
    stages = set()
    for episode in track_lesson.circle_episodes[:2]:
        teach_episodes(trained_learner, [episode], progress=lambda stage, _: stages.add(stage))
    assert "Discovering words" not in stages
    assert (list_motions(trained_learner)[-1].id, list_motions(trained_learner)[-1].episodes) == (
        "motion-6",
        2,
    )
    assert measure_accuracy(trained_learner, track_lesson.circle_episodes[2:]) >= 0.9
    assert measure_accuracy(trained_learner, track_lesson.test_episodes) >= before


def test_commands_are_answered_while_training_is_in_progress(trained_learner, track_lesson, monkeypatch):
    commands = track_lesson.test_episodes[:5]
    expected = run_commands(trained_learner, commands)
    training_started, commands_answered = threading.Event(), threading.Event()
    train_speech = TranslatorClient.train_speech

    def block_training(*arguments, **options):
        training_started.set()
        assert commands_answered.wait(60)
        return train_speech(*arguments, **options)

    monkeypatch.setattr(TranslatorClient, "train_speech", block_training)
    with ThreadPoolExecutor(1) as pool:
        teaching = pool.submit(teach_episodes, trained_learner, track_lesson.circle_episodes[:1])
        assert training_started.wait(60)
        results = run_commands(trained_learner, commands)
        assert not teaching.done()
        commands_answered.set()
        assert teaching.result().added == 1
    assert results == expected


def test_ids_and_names_survive_retraining_and_a_label_names_a_discovered_concept(
    trained_learner, track_lesson
):
    ids = find_motion_ids(trained_learner, track_lesson.test_episodes)
    assert trained_learner.rename(ids["up"].upper(), "<b>lift</b>").id == ids["up"]
    labeled = next(episode for episode in track_lesson.test_episodes if episode.meaning["motion"] == "onto")
    teach_episodes(
        trained_learner, [*track_lesson.circle_episodes[:4], labeled.row | {"motion": "put"}], seed=1
    )
    assert find_motion_ids(trained_learner, track_lesson.test_episodes) == ids | {
        "up": "<b>lift</b>",
        "onto": "put",
    }
    assert {concept.name: concept.id for concept in list_motions(trained_learner)}["put"] == ids["onto"]
    assert [concept.id for concept in list_motions(trained_learner)] == [
        f"motion-{number}" for number in range(1, 7)
    ]


@pytest.mark.parametrize(
    ("concept", "name", "message"),
    [("motion-2", "PUT", "a name of"), ("motion-9", "x", "no concept"), ("put", " ", "needs 1 to")],
)
def test_an_invalid_rename_is_rejected(trained_learner, concept, name, message):
    trained_learner.rename("motion-1", "put")
    with pytest.raises(BadInputError, match=message):
        trained_learner.rename(concept, name)


def test_incremental_episodes_trigger_background_retraining(trained_learner, track_lesson):
    ids = find_motion_ids(trained_learner, track_lesson.test_episodes)
    for episode in track_lesson.test_episodes[:9]:
        teach_episodes(trained_learner, [episode])
    knowledge_before = trained_learner.inspect()
    wait_until(lambda: trained_learner.inspect() != knowledge_before, timeout_s=120)
    assert (
        trained_learner.inspect().episodes,
        find_motion_ids(trained_learner, track_lesson.test_episodes),
    ) == (54, ids)


def test_forgetting_a_concept_removes_its_episodes_their_files_and_its_word(
    trained_learner, track_lesson, tmp_path
):
    ids, home_option = (
        find_motion_ids(trained_learner, track_lesson.test_episodes),
        ("--home", tmp_path / "home"),
    )
    count = sum(episode.meaning["motion"] == "up" for episode in track_lesson.training_episodes)
    other = next(episode for episode in trained_learner.episodes() if episode.meaning["motion"] != ids["up"])
    assert run_cli("forget", ids["up"], "nothing", *home_option).returncode == 2
    assert len(run_json_command("forget", ids["up"], "--dry-run", *home_option)[0]["forgotten"]) == count
    assert trained_learner.inspect().episodes == 45

    assert run_json_command("forget", ids["up"], other.id[:8], *home_option)[0]["episodes"] == 44 - count
    assert len(list((tmp_path / "home/media").glob("*/*"))) == 44 - count
    assert {concept.id for concept in list_motions(trained_learner)} == {*ids.values()} - {ids["up"]}
    up_episodes = [episode for episode in track_lesson.test_episodes if episode.meaning["motion"] == "up"]
    assert up_episodes
    assert "understood" not in [status for status, _ in run_commands(trained_learner, up_episodes)]
    assert trained_learner.forget(*(episode.id for episode in trained_learner.episodes())).episodes == 0
    assert trained_learner.inspect().concepts == []


def test_a_session_is_split_into_episodes_whatever_the_speech_timing(learner, track_lesson, tmp_path):
    episodes = track_lesson.training_episodes[:12]
    lesson = write_lesson(
        tmp_path / "session", [simulated_lessons.write_continuous_session(tmp_path, episodes, seed=0)]
    )
    assert (learner.teach(lesson).added, learner.teach(lesson).added) == (12, 0)
    assert [episode.meaning["trajector"] for episode in learner.episodes()] == [
        episode.meaning["trajector"] for episode in episodes
    ]


@pytest.mark.thorough
def test_training_tolerates_synonyms_fillers_and_mismatched_utterances(learner, track_lesson, tmp_path):
    episodes = simulated_lessons.add_synonyms_and_fillers(
        tmp_path, track_lesson.training_episodes + track_lesson.test_episodes, seed=0
    )
    lesson, commands = episodes[:55], episodes[55:]
    lesson[::11] = [
        episode.with_audio(other.row["audio"])
        for episode, other in zip(lesson[::11], lesson[5::11], strict=True)
    ]
    teach_episodes(learner, lesson)
    assert (len(list_motions(learner)), max(concept.words for concept in list_motions(learner))) == (5, 2)
    assert measure_accuracy(learner, commands) >= 0.85


@pytest.mark.thorough
def test_real_motions_are_learned_from_real_words_without_object_names(data, tmp_path):
    rows = shuffle_copy(simulated_lessons.build_ecat_rows(tmp_path, 0, name_objects=False), 0)
    with connect(home=tmp_path / "home") as learner, open_rows(learner, rows[70:130]) as test_rows:
        teach_episodes(
            learner, [{column: row[column] for column in ("audio", "tracks", "up")} for row in rows[:70]]
        )
        assert len(list_motions(learner)) == 3
        assert min(scores.exact for scores in learner.evaluate(test_rows).by_verb.values()) >= 0.88


def test_slides_to_the_left_and_to_the_right_are_two_motions(data, learner, tmp_path):
    rng, rows = np.random.default_rng(0), []
    for index, clip in enumerate(
        corpora.split_per_class(corpora.list_spoken_word_rows(), "slot.word", 14, 0)[0]
    ):
        if sign := {"left": -1, "right": 1}.get(clip["slot.word"]):
            start, step = (
                rng.uniform(-0.2, 0.2, 2),
                np.array([sign * rng.uniform(0.15, 0.25), rng.normal(0, 0.02)]),
            )
            track = [[time_s, "cup", *(start + step * time_s / 2), 0.03] for time_s in np.linspace(0, 2, 21)]
            rows.append(
                {
                    "audio": clip["audio"],
                    "tracks": simulated_lessons.write_tracks(tmp_path / f"{index}.csv", track),
                    "motion": clip["slot.word"],
                }
            )
    teach_episodes(learner, [row | {"motion": ""} for row in rows[:22]])
    with open_rows(learner, rows[22:]) as test_rows:
        assert learner.evaluate(test_rows).by_verb["describe"].exact == 1
    assert len(list_motions(learner)) == 2


@pytest.mark.thorough
def test_a_concept_with_two_words_splits_if_perception_distinguishes_them(learner, track_lesson, tmp_path):
    """Circles form one cluster regardless of direction, so only the words can separate them."""
    rng, rows = np.random.default_rng(0), []
    for index in range(16):
        scenario = sample_scenario(
            rng, {"trajector": list(LANGUAGES["ja"].nouns)[index % 10], "motion": "circle"}
        )
        x, y, _ = (scenario.path_m - scenario.path_m.mean(axis=0)).T
        verb = "をまわして" if (x[:-1] * y[1:] - y[:-1] * x[1:]).sum() > 0 else "をぐるぐるさせて"
        utterance = synthesize_utterance(
            LANGUAGES["ja"].nouns[scenario.meaning["trajector"]] + verb, "ja", rng
        )
        tracks = simulated_lessons.write_tracks(
            tmp_path / f"{index}.csv", simulated_lessons.sample_track_rows(scenario, rng)
        )
        rows.append(
            {
                "audio": simulated_lessons.write_audio(tmp_path / f"{index}.wav", utterance),
                "tracks": tracks,
                "motion": verb,
            }
        )
    teach_episodes(learner, track_lesson.training_episodes[:25] + [row | {"motion": ""} for row in rows[:12]])
    with open_rows(learner, rows[12:]) as test_rows:
        assert [scores.exact for scores in learner.evaluate(test_rows).by_verb.values()] == [1, 1]
    assert len(list_motions(learner)) == 7


def test_real_objects_are_learned_from_images_and_spoken_names(data, learner):
    words = {"apple2": "yes", "cow2": "stop", "cup4": "left"}
    image_rows = corpora.split_per_class(
        [row for row in corpora.list_eth80_rows() if row["object"] in words], "object", 8, 0
    )[0]
    clips = {
        word: [row["audio"] for row in corpora.list_spoken_word_rows() if row["slot.word"] == word][::7]
        for word in words.values()
    }
    rows = [row | {"audio": clips[words[row["object"]]].pop()} for row in image_rows]
    teach_episodes(learner, [row | {"object": ""} for row in rows[:18]])
    with open_rows(learner, rows[18:]) as test_rows:
        assert min(scores.exact for scores in learner.evaluate(test_rows).by_verb.values()) > 0.8
    assert len(learner.inspect().concepts) == 3


def test_the_suggestion_targets_the_concept_with_the_fewest_episodes(trained_learner, track_lesson):
    teach_episodes(trained_learner, track_lesson.circle_episodes[:1])
    suggestion = trained_learner.inspect().suggestion
    assert (suggestion.meaning.keys(), suggestion.meaning["motion"]) == ({"trajector", "motion"}, "motion-6")
