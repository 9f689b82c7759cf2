"""Reads all that a learner holds, through the documented client and archive format."""

import tarfile

from google.protobuf.json_format import MessageToDict

from showsay.v1.upkeep_pb2 import Snapshot


def read_learner(learner, archive_path):
    """Return a learner's stored content as JSON values. It is exported to `archive_path` on the way."""
    concepts, episodes = learner.inspect().concepts, learner.episodes()
    learner.export(archive_path)
    with tarfile.open(archive_path) as archive:
        snapshot = Snapshot.FromString(archive.extractfile("learner.binpb").read())
    records = {entry.id: MessageToDict(entry.episode) for entry in snapshot.episodes}
    for record in records.values():
        for track in record.get("sight", {}).get("tracks", {}).get("tracks", []):
            # The samples are long, and the episode's id is a digest of them.
            track["sampleCount"] = len(track.pop("timesS"))
            del track["positionsM"]
    return {
        "settings": MessageToDict(snapshot.settings),
        "agents": [agent.id for agent in snapshot.agents],
        "concepts": [[concept.kind, concept.id, concept.name, concept.discovered] for concept in concepts],
        "episodes": [
            {"id": episode.id, "meaning": episode.meaning, "record": records[episode.id]}
            for episode in episodes
        ],
    }
