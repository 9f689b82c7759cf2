import pytest

from showsay.domain.meaning import Reading
from showsay_ptmove.domain.concept_registry import ConceptRegistry
from showsay_ptmove.training.label_reconciliation import LabelEvidence, reconcile_labels


def reconcile(clusters, labels, *, outlier_index=None):
    """Episode n has the discovered object clusters[n] and the label labels[n], or none for a dot."""
    episodes = []
    for index, (cluster, label) in enumerate(zip(clusters, labels, strict=True)):
        meaning = {"trajector": f"\0{cluster}"}
        episodes.append(
            LabelEvidence(
                episode_id=str(index),
                withheld={} if label == "." else {"trajector": label},
                pseudo_labels=Reading(meaning, 1),
                inferred=meaning,
                heard=meaning,
                has_outlier_word=index == outlier_index,
            )
        )
    return reconcile_labels(episodes, ConceptRegistry())


def format_labels(result):
    """Each episode's concept by its label or cluster, or a question mark if it is to be inferred again."""
    keys = [reading.meaning.get("trajector", "?") for reading in result.labels]
    return "".join(result.labels_by_key.get(("object", key), key)[-1] for key in keys)


@pytest.mark.parametrize(
    ("labels", "expected", "outvoted_indices", "needs_retraining"),
    [
        pytest.param("a.............", "aaaaaa11112222", [], False, id="one label names its concept"),
        pytest.param("aa....a.......", "aaaaaa11112222", [6], False, id="a minority is outvoted"),
        pytest.param("aab...........", "aaaaaa11112222", [2], False, id="a new label is outvoted"),
        pytest.param("aaaaaaaaaa....", "aaaaaaaaaa2222", [], True, id="supported labels join"),
        pytest.param("aabb..........", "aabb??11112222", [], True, id="supported labels split"),
    ],
)
def test_labels_vote_on_discovered_concepts(labels, expected, outvoted_indices, needs_retraining):
    result = reconcile("00000011112222", labels)
    assert (format_labels(result), result.needs_retraining) == (expected, needs_retraining)
    assert [int(key) for key, roles in result.outvoted_roles.items() if roles] == outvoted_indices


def test_a_new_label_on_an_unusual_word_is_a_rare_concept():
    assert format_labels(reconcile("00000000", "aab.....", outlier_index=2)) == "aabaaaaa"
