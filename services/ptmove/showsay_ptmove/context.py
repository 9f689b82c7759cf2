"""The dependencies that a request's code is given."""

from dataclasses import dataclass

from showsay_ptmove.domain.learner_state import LearnerSettings, LearnerState
from showsay_ptmove.perception import PerceptionClient
from showsay_ptmove.storage.blob_store import BlobStore
from showsay_ptmove.storage.database import Database
from showsay_ptmove.storage.feature_cache import FeatureCache
from showsay_ptmove.workers.clients import WorkerClients


@dataclass(frozen=True)
class Resources:
    """The store and the workers, which all learners share."""

    database: Database
    blobs: BlobStore
    cache: FeatureCache
    workers: WorkerClients

    def create_perception(self, settings: LearnerSettings) -> PerceptionClient:
        """Return a client that uses the encoders of `settings`."""
        return PerceptionClient(self.workers, self.blobs, self.cache, settings)


@dataclass(frozen=True)
class LearnerContext:
    """One revision of a learner, and the resources that answer with it."""

    learner: LearnerState
    resources: Resources

    @property
    def database(self) -> Database:
        return self.resources.database

    @property
    def workers(self) -> WorkerClients:
        return self.resources.workers

    @property
    def perception(self) -> PerceptionClient:
        return self.resources.create_perception(self.learner.settings)
