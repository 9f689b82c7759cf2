from showsay_translator.grounded.vocabulary import build_vocabulary


def build_entry_labels(**concepts):
    meanings = [{role: name} for role, text in concepts.items() for name in text.split()]
    return build_vocabulary(meanings).entry_labels


def test_trajector_and_landmark_always_share_words():
    assert ("trajector", "box") in build_entry_labels(trajector="cup", landmark="box")


def test_roles_with_mostly_the_same_concepts_share_words():
    assert ("origin", "hall") in build_entry_labels(origin="lab yard", goal="lab yard hall")


def test_one_common_concept_does_not_merge_two_roles():
    assert ("size", "dark") not in build_entry_labels(size="small medium", roast="medium dark")
