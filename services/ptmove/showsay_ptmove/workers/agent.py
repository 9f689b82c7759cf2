"""The client of the agent worker."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from queue import SimpleQueue

from showsay.rpc.progress_stream import iter_responses
from showsay.v1 import agent_pb2 as pb
from showsay.v1.agent_pb2_grpc import AgentServiceStub
from showsay_ptmove.domain.word_discovery import AgentOptions, Rollout, Segment
from showsay_ptmove.workers.connection import AddressResolver, WorkerConnection


@dataclass(frozen=True)
class AgentCheckpoint:
    """A finished rollout, and the agent's model after it."""

    rollout: Rollout
    model: bytes


class AgentClient:
    """Trains an agent that plays speech segments to move a robot."""

    def __init__(self, resolve_address: AddressResolver) -> None:
        self._connection = WorkerConnection("agent", AgentServiceStub, resolve_address)

    def close(self) -> None:
        self._connection.close()

    def run_rollouts(
        self,
        options: AgentOptions,
        segments: Sequence[Segment],
        model: bytes,
        recognize_command: Callable[[Segment], int],
    ) -> Generator[AgentCheckpoint]:
        """Yield a checkpoint after each rollout.

        Args:
            options: The agent, and how long to train it.
            segments: Its actions.
            model: The checkpoint to resume; empty for a new agent.
            recognize_command: Called when a segment is first played. Returns its command's number, or 0.
        """
        header = pb.RunRolloutsRequest(
            options=pb.Practice(
                agent=options.agent,
                episodes=options.episode_count,
                step_limit=options.step_limit,
                seed=options.seed,
            ),
            word_ids=[segment.word_id for segment in segments],
            centroid_distances=[segment.centroid_distance for segment in segments],
            model=model,
        )
        requests: SimpleQueue[pb.RunRolloutsRequest | None] = SimpleQueue()
        requests.put(header)
        try:
            with self._connection.open_stub() as stub:
                for response in iter_responses(stub.RunRollouts(iter(requests.get, None))):
                    if response.HasField("rollout"):
                        yield AgentCheckpoint(_rollout_from_proto(response.rollout), response.model)
                    else:
                        requests.put(
                            pb.RunRolloutsRequest(
                                command_number=recognize_command(segments[response.query_segment_index])
                            )
                        )
        finally:
            requests.put(None)


def _rollout_from_proto(message: pb.Attempt) -> Rollout:
    return Rollout(
        number=message.episode,
        segment_indices=list(message.played),
        positions=list(message.positions),
        optimal_step_count=message.optimum,
        reached_origin=message.reached,
    )
