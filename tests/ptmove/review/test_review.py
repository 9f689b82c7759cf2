import pytest

from showsay import BadInputError, UntaughtError
from showsay.console.review_client import ReviewClient
from showsay.v1.review_pb2 import AmendRequest
from testing.corpora import write_lesson
from testing.teaching import open_rows, run_commands, teach_episodes


def ignore_progress(*_):
    pass


def apply_edit(learner, **change):
    return ReviewClient(learner).amend(AmendRequest(**change), ignore_progress)


def test_episodes_with_mismatched_speech_or_no_motion_rank_first(trained_learner, track_lesson, tmp_path):
    up_episode = next(
        candidate for candidate in track_lesson.test_episodes if candidate.meaning["motion"] == "up"
    )
    unrelated_episode = next(
        candidate
        for candidate in track_lesson.test_episodes
        if not {*candidate.meaning.values()} & {*up_episode.meaning.values()}
    )
    (tmp_path / "still.csv").write_text("t,object,x,y\n0,cup,0,0\n1,cup,0,0\n")
    anomalous_ids = teach_episodes(
        trained_learner,
        [up_episode.with_audio(unrelated_episode.row["audio"]), {"tracks": tmp_path / "still.csv"}],
    ).ids
    teach_episodes(
        trained_learner,
        [
            candidate
            for candidate in track_lesson.test_episodes
            if candidate not in (up_episode, unrelated_episode)
        ][:2],
    )
    ranked = ReviewClient(trained_learner).rank_episodes()
    assert (ranked.total, len(ranked.episodes)) == (49, 49)
    assert 2 <= ranked.doubtful <= 8
    assert {*anomalous_ids} <= {episode.id for episode in ranked.episodes[: ranked.doubtful]}
    assert ReviewClient(trained_learner).rank_episodes(3, 4).episodes == ranked.episodes[3:7]
    assert {
        "cup" in episode.meaning.values()
        for episode in ReviewClient(trained_learner).rank_episodes(concept="cup").episodes
    } == {True}


def test_words_are_found_in_spoken_order_and_within_their_audio(trained_learner, track_lesson):
    episode = next(episode for episode in track_lesson.test_episodes if episode.meaning["motion"] == "onto")
    with open_rows(trained_learner, [episode.row]) as (row,):
        speech = ReviewClient(trained_learner).locate_words(row)
    assert [(word.role, word.concept) for word in speech.words[:2]] == [
        (role, episode.meaning[role]) for role in ("trajector", "landmark")
    ]
    boundaries_s = [
        boundary_s for word in speech.words for boundary_s in (word.stretch.start_s, word.stretch.end_s)
    ]
    assert boundaries_s == sorted(boundaries_s)
    assert boundaries_s[-1] <= len(speech.wav) / 32_000
    assert ReviewClient(trained_learner).list_word_orders()[0].roles == ["trajector", "landmark", "motion"]


def test_a_merge_survives_retraining_until_it_is_undone(trained_learner, track_lesson):
    knowledge, episodes = trained_learner.inspect(), trained_learner.episodes()
    first_token = apply_edit(trained_learner, merge={"concept": "motion-2", "into": "motion-1"})
    second_token = apply_edit(trained_learner, merge={"concept": "cup", "into": "box"})
    merged = {concept.id: concept for concept in trained_learner.inspect().concepts}
    before = {concept.id: concept for concept in knowledge.concepts}
    assert before.keys() - merged.keys() == {"motion-2", "cup"}
    assert merged["motion-1"].episodes == before["motion-1"].episodes + before["motion-2"].episodes
    affected_episodes = [
        episode for episode in track_lesson.test_episodes if episode.meaning["trajector"] in {"cup", "box"}
    ]
    assert {episode.meaning["trajector"] for episode in affected_episodes} == {"cup", "box"}
    assert {
        trained_learner.understand(episode.row["audio"]).meaning["trajector"] for episode in affected_episodes
    } == {"box"}
    with pytest.raises(BadInputError, match="has changed since"):
        apply_edit(trained_learner, undo=first_token)
    for token in second_token, first_token:
        apply_edit(trained_learner, undo=token)
    assert (trained_learner.inspect(), trained_learner.episodes()) == (knowledge, episodes)


def test_concepts_of_different_kinds_cannot_be_merged(trained_learner):
    with pytest.raises(BadInputError, match="of one kind"):
        apply_edit(trained_learner, merge={"concept": "cup", "into": "motion-1"})


def test_undo_restores_a_deleted_episode_after_other_changes(trained_learner, track_lesson):
    removed = trained_learner.episodes()[0]
    token = apply_edit(trained_learner, forget={"targets": [removed.id]})
    trained_learner.rename("cup", "mug")
    teach_episodes(trained_learner, track_lesson.test_episodes[:1])
    apply_edit(trained_learner, undo=token)
    assert trained_learner.inspect().episodes == 46
    assert "mug" in [concept.name for concept in trained_learner.inspect().concepts]
    assert ReviewClient(trained_learner).get_episode(removed.id).speech.wav
    assert not trained_learner.upkeep.check_store().problems


def test_an_unknown_undo_token_is_rejected(trained_learner):
    with pytest.raises(BadInputError, match="cannot be undone"):
        apply_edit(trained_learner, undo="0" * 64)


def test_a_label_may_use_a_new_name_of_a_tracked_object_but_not_an_absent_one(trained_learner, track_lesson):
    episode, meaning = trained_learner.episodes()[0], track_lesson.training_episodes[0].meaning
    trained_learner.rename(meaning["trajector"], "it")
    apply_edit(
        trained_learner,
        label={"episode": episode.id, "labels": {"trajector": "it", "motion": episode.meaning["motion"]}},
    )
    assert ReviewClient(trained_learner).get_episode(episode.id).episode.labels["trajector"] == "it"
    assert (
        sum(is_correct for _, is_correct in run_commands(trained_learner, track_lesson.test_episodes[:10]))
        >= 8
    )
    with pytest.raises(BadInputError, match="is not in its tracks"):
        apply_edit(trained_learner, label={"episode": episode.id, "labels": {"trajector": "teapot"}})


def test_a_recording_is_played_back_with_its_tracks_on_the_objects(demo_learner):
    details = ReviewClient(demo_learner).get_episode(demo_learner.episodes()[0].id)
    assert len(details.glimpses) > 10
    assert all(0 < fraction < 1 for trace in details.traces for fraction in trace.places)
    (moved,) = (track for track in details.scene.tracks if track.id == details.cast["trajector"])
    assert moved.name == details.episode.meaning["trajector"]


def test_a_learning_curve_needs_speech(learner, tmp_path):
    learner.teach(write_lesson(tmp_path / "text", [{"text": "a b", "meaning": "X TRJ Y"}]))
    with pytest.raises(UntaughtError, match="needs 10 episodes with speech"):
        ReviewClient(learner).assess(ignore_progress)
    assert ReviewClient(learner).get_assessment() is None
