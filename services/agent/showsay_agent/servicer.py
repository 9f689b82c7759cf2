"""The gRPC servicer of the agent service."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import grpc
import numpy as np

from showsay.config.word_discovery import AGENTS, MAX_BABBLED_EPISODES, MAX_SEGMENTS, MAX_STEP_LIMIT
from showsay.errors import BadInputError
from showsay.rpc import converters
from showsay.rpc.progress_stream import stream_job
from showsay.rpc.server.grpc_server import ServiceContext
from showsay.v1 import agent_pb2 as pb
from showsay.v1 import agent_pb2_grpc
from showsay_agent.environment import ReachOriginEnv
from showsay_agent.episode_runner import EpisodeRunner


def register_servicers(
    server: grpc.Server, service_context: ServiceContext, resources: ExitStack
) -> list[str]:
    """Add the servicer to `server`, and return the full names of the services added."""
    agent_pb2_grpc.add_AgentServiceServicer_to_server(AgentServicer(), server)
    return ["showsay.v1.AgentService"]


class AgentServicer(agent_pb2_grpc.AgentServiceServicer):
    def RunRollouts(
        self, request_iterator: Iterator[pb.RunRolloutsRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.RunRolloutsResponse]:
        request, _ = converters.peek_first(request_iterator)
        _validate_request(request)
        options = request.options
        runner = EpisodeRunner(
            options.agent or AGENTS[0],
            np.array(request.word_ids),
            np.array(request.centroid_distances),
            options.seed,
        )
        if request.model:
            runner.load_checkpoint(request.model)

        def run_episodes(send: Callable[[pb.RunRolloutsResponse], None]) -> pb.RunRolloutsResponse:
            def query_listener(segment_index: int) -> int:
                send(pb.RunRolloutsResponse(query_segment_index=segment_index))
                reply = next(request_iterator, None)
                if reply is None:
                    raise BadInputError(f"The stream ended with no command for segment {segment_index}.")
                return reply.command_number

            env = ReachOriginEnv(len(request.word_ids), query_listener, options.step_limit)
            for _ in range(options.episodes - 1):
                send(_run_episode(runner, env))
            return _run_episode(runner, env)

        return stream_job(run_episodes, context)


def _validate_request(request: pb.RunRolloutsRequest) -> None:
    options = request.options
    if not (0 < options.episodes <= MAX_BABBLED_EPISODES and 0 < options.step_limit <= MAX_STEP_LIMIT):
        raise BadInputError(
            f"Got episodes={options.episodes} and step_limit={options.step_limit}. "
            f"Give 1 to {MAX_BABBLED_EPISODES:,} episodes, and a step limit of 1 to {MAX_STEP_LIMIT:,}."
        )
    if not 0 < len(request.word_ids) == len(request.centroid_distances) <= MAX_SEGMENTS:
        raise BadInputError(
            f"Got {len(request.word_ids)} words and {len(request.centroid_distances)} distances. "
            f"Give a word and a distance for each of 1 to {MAX_SEGMENTS:,} segments."
        )


def _run_episode(runner: EpisodeRunner, env: ReachOriginEnv) -> pb.RunRolloutsResponse:
    result = runner.run_episode(env)
    rollout = pb.Attempt(
        episode=runner.episode_count,
        played=result.actions,
        positions=result.positions.ravel().tolist(),
        optimum=result.optimal_steps,
        reached=result.reached_origin,
    )
    return pb.RunRolloutsResponse(rollout=rollout, model=runner.save_checkpoint())
