"""The clients of all workers."""

from concurrent.futures import ThreadPoolExecutor

from showsay.rpc import WORKERS
from showsay_ptmove.workers.agent import AgentClient
from showsay_ptmove.workers.connection import AddressResolver
from showsay_ptmove.workers.health_probe import probe_replicas
from showsay_ptmove.workers.motion import MotionClient
from showsay_ptmove.workers.segmenter import SegmenterClient
from showsay_ptmove.workers.speech import SpeechClient
from showsay_ptmove.workers.translator import TranslatorClient
from showsay_ptmove.workers.vision import VisionClient


class WorkerClients:
    """Each client connects on its first call. Any call may raise `UnreachableError` or `BadInputError`."""

    def __init__(self, resolve_address: AddressResolver) -> None:
        self._resolve_address = resolve_address
        self.vision = VisionClient(resolve_address)
        self.motion = MotionClient(resolve_address)
        self.speech = SpeechClient(resolve_address)
        self.translator = TranslatorClient(resolve_address)
        self.segmenter = SegmenterClient(resolve_address)
        self.agent = AgentClient(resolve_address)

    def probe_health(self) -> dict[str, dict[str, bool]]:
        """Return whether each replica is serving, by worker and then by address."""
        with ThreadPoolExecutor(len(WORKERS)) as pool:
            results = pool.map(lambda worker: probe_replicas(worker, self._resolve_address), WORKERS)
            return dict(zip(WORKERS, results, strict=True))

    def close(self) -> None:
        for client in self.vision, self.motion, self.speech, self.translator, self.segmenter, self.agent:
            client.close()
