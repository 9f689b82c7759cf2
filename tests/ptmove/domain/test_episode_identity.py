"""Episode ids are stored, so they must not change between releases."""

import hashlib

from showsay.v1.common_pb2 import Track
from showsay.v1.episode_pb2 import Audio, Episode, File, Recording, Sight, Span, Tracks
from showsay_ptmove.domain.episode_identity import assign_episode_ids


def test_episode_ids_are_made_from_these_exact_texts():
    audio = Audio(file=File(name="a.wav", sha256="aa"), span=Span(start_s=1, end_s=2))
    recording = Recording(colour={"video": {"sha256": "cc"}}, depth={"video": {"sha256": "dd"}})
    tracks = Tracks(tracks=[Track(name="Cup", times_s=[0], positions_m=[1, 2, 3])])
    episodes = {
        '[["aa", 1.0, 2.0], [["cc", "dd"], 0.0, null, []]]': Episode(
            audio=audio, sight=Sight(recording=recording)
        ),
        '[["", 0.0, null], [[], 0.0, null, [["cup", [0.0], [1.0, 2.0, 3.0]]]]]': Episode(
            sight=Sight(tracks=tracks)
        ),
        '["a b", "X", 1]': Episode(text="a b", meaning="X"),
        '["a b", "X", 2]': Episode(text="a b", meaning="X"),
    }
    expected = [hashlib.sha256(text.encode()).hexdigest() for text in episodes]
    assert [episode_id for episode_id, _ in assign_episode_ids(episodes.values())] == expected
