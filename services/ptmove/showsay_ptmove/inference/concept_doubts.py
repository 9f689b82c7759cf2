"""Names the demonstration that would settle a concept that the episodes leave open."""

from collections.abc import Sequence

from showsay.domain.meaning import CONFIDENCE_THRESHOLD, Reading, get_concept_kind
from showsay_ptmove.domain.learner_state import Concept


def explain_unsettled_concepts(reading: Reading, concepts: Sequence[Concept]) -> str:
    """Return why the least known of the `concepts` in `reading` is in doubt, or "" if none is."""
    names = {(get_concept_kind(role), name) for role, name in reading.meaning.items()}
    unsettled = [
        concept
        for concept in concepts
        if (concept.kind, concept.name) in names
        and concept.token_count
        and concept.word_confidence < CONFIDENCE_THRESHOLD
    ]
    if not unsettled:
        return ""
    weakest = min(unsettled, key=lambda concept: concept.word_confidence)
    if weakest.token_count == 1:
        return f"The word for {weakest.name} was heard only once. Demonstrate it again, in another sentence."
    return (
        f"The episodes of {weakest.name} do not settle what its word means. Demonstrate it again, with a word"
        " that is used for nothing else."
    )
