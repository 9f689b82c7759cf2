from hypothesis import given
from hypothesis import strategies as st

from showsay_translator.semantics.episode_pairing import pair_intervals


@given(st.lists(st.tuples(st.floats(-3.5, 3.5), st.booleans(), st.booleans()), max_size=12))
def test_utterances_pair_with_their_movements_among_unpaired_intervals(turns):
    utterances = {
        index: (12 * index + lead_s, 12 * index + lead_s + 2)
        for index, (lead_s, speaks, _) in enumerate(turns)
        if speaks
    }
    movements = {
        index: (12.0 * index, 12.0 * index + 2) for index, (_, _, moves) in enumerate(turns) if moves
    }
    pairs = pair_intervals(list(utterances.values()), list(movements.values()))
    assert [
        (list(utterances)[utterance_index], list(movements)[movement_index])
        for utterance_index, movement_index in pairs
    ] == [(index, index) for index in utterances if index in movements]


def test_consistent_lag_resolves_utterance_between_two_movements():
    utterances = [(0, 2), (10, 12), (20, 22)]
    assert pair_intervals(utterances, [(2.5, 4.5), (12.5, 14.5), (17.6, 19.6), (22.5, 24.5)]) == [
        (0, 0),
        (1, 1),
        (2, 3),
    ]
