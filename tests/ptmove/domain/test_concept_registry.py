from hypothesis import given
from hypothesis import strategies as st

from showsay_ptmove.domain.concept_registry import ConceptRegistry, EpisodeAnnotation
from showsay_ptmove.storage.records import decode_registry, encode_registry


def retrain(registry, motions):
    """Episode n shows motions[n], through a storage round trip. Digits are discovered keys, others labels."""
    keys = [f"\0{motion}" if motion.isdigit() else motion for motion in motions]
    annotations = {str(index): EpisodeAnnotation({"motion": key}) for index, key in enumerate(keys)}
    retrained = registry.apply_full_training(annotations, [("motion", key) for key in keys])
    return decode_registry(encode_registry(retrained))


def get_motion_names(registry):
    return [registry.get_episode_meaning(episode_id)["motion"] for episode_id in registry.annotations]


def merge_into_renamed_concept():
    registry = retrain(ConceptRegistry(), "11122")
    return retrain(registry.rename_concept(registry.find_entry("motion", "motion-2"), "lift"), "77777")


@given(
    st.lists(st.integers(0, 4), min_size=1, max_size=20),
    st.permutations(range(5)),
    st.lists(st.integers(0, 9)),
)
def test_ids_follow_the_episodes_whatever_the_keys(clusters, permutation, added_clusters):
    first = retrain(ConceptRegistry(), list(map(str, clusters)))
    second = retrain(
        first, [str(permutation[cluster]) for cluster in clusters] + list(map(str, added_clusters))
    )
    assert get_motion_names(second)[: len(clusters)] == get_motion_names(first)
    assert len({entry.id for entry in second.entries}) == len(second.entries)


def test_a_merge_keeps_the_renamed_concept():
    assert get_motion_names(merge_into_renamed_concept()) == ["lift"] * 5


def test_a_retired_id_is_not_reused():
    assert get_motion_names(retrain(merge_into_renamed_concept(), "11122")) == ["lift"] * 3 + ["motion-3"] * 2


def test_a_label_is_never_issued_as_an_id():
    assert get_motion_names(retrain(ConceptRegistry(), ["1", "Motion-1"])) == ["motion-2", "Motion-1"]


def test_every_earlier_name_still_finds_its_concept():
    registry = retrain(ConceptRegistry(), ["cup"])
    for name in "mug", "beaker":
        registry = registry.rename_concept(registry.find_entry("motion", "cup"), name)
    assert {registry.find_entry("motion", label).name for label in ("CUP", "mug", "beaker")} == {"beaker"}


def test_the_stored_json_has_the_keys_of_format_1():
    assert encode_registry(retrain(ConceptRegistry(), ["Up"])) == (
        '{"entries": [{"kind": "motion", "id": "Up", "name": "Up", "labels": ["up"], "discovered": false,'
        ' "key": "Up"}], "episodes": {"0": {"meaning": {"motion": "Up"}, "tracks": {}, "doubts": [],'
        ' "probability": 1.0}}, "issued": {}, "unsettled": 0}'
    )
