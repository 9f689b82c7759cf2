"""LiveService. live.proto documents each call."""

import time
from collections.abc import Iterator

import grpc

from showsay import defaults
from showsay.errors import UnreachableError
from showsay.rpc import converters
from showsay.v1 import live_pb2 as pb
from showsay.v1 import live_pb2_grpc
from showsay_ptmove.api.converters import detection_to_proto, plan_to_proto, voice_from_proto
from showsay_ptmove.api.metrics import count_answer
from showsay_ptmove.inference.dialogue import Dialogue
from showsay_ptmove.inference.object_naming import summarize_scene
from showsay_ptmove.live.config import CONFIG
from showsay_ptmove.live.frame_buffer import FrameBuffer, LiveFrame
from showsay_ptmove.live.monitor_registry import MonitorRegistry
from showsay_ptmove.live.scene_monitor import SceneMonitor
from showsay_ptmove.proto_conversion import span_to_proto
from showsay_ptmove.training.ingestion import Trainer

_MAX_WATCH_INTERVAL_S = 1


class LiveServicer(live_pb2_grpc.LiveServiceServicer):
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._monitors = MonitorRegistry(trainer.open_learner)

    def Show(
        self, request_iterator: Iterator[pb.ShowRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.ShowResponse]:
        header, requests = converters.peek_first(request_iterator)
        buffer = FrameBuffer(header.source)
        buffer.add_frame(_frame_from_proto(header.frame))
        with self._monitors.attach_camera(header.learner or defaults.LEARNER, buffer):
            for request in requests:
                if buffer.is_closed:
                    raise UnreachableError("This camera's stream timed out, and another camera replaced it.")
                buffer.add_frame(_frame_from_proto(request.frame))
                manipulation = buffer.last_manipulation
                yield pb.ShowResponse(handled=span_to_proto(manipulation) if manipulation else None)

    def Watch(self, request: pb.WatchRequest, context: grpc.ServicerContext) -> Iterator[pb.WatchResponse]:
        while context.is_active():
            if monitor := self._monitors.find_monitor(request.learner or defaults.LEARNER):
                yield _wait_for_view(monitor)
            else:
                yield pb.WatchResponse()
                time.sleep(_MAX_WATCH_INTERVAL_S)

    def Look(self, request: pb.LookRequest, context: grpc.ServicerContext) -> pb.LookResponse:
        monitor = self._monitors.require_monitor(request.learner or defaults.LEARNER, request.source)
        learner_context = self._trainer.open_learner(request.learner)
        scene = summarize_scene(learner_context, monitor.get_snapshot(strict=True).observation.scene)
        return pb.LookResponse(
            scene=converters.scene_to_proto(scene),
            handled=monitor.buffer.was_manipulated_within(CONFIG.recent_manipulation_s),
        )

    def PlanLive(self, request: pb.PlanLiveRequest, context: grpc.ServicerContext) -> pb.PlanLiveResponse:
        dialogue = Dialogue(
            self._trainer.open_learner(request.learner), self._trainer, voice_from_proto(request.voice)
        )
        monitor = self._monitors.require_monitor(request.learner or defaults.LEARNER, request.source)
        plan = dialogue.handle_observed_command(request.audio, lambda: monitor.get_snapshot().observation)
        count_answer(plan.answer)
        return pb.PlanLiveResponse(plan=plan_to_proto(plan))


def _frame_from_proto(message: pb.LiveFrame) -> LiveFrame:
    return LiveFrame(
        message.time_s, message.colour_jpeg, message.depth_png, converters.camera_from_proto(message.camera)
    )


def _wait_for_view(monitor: SceneMonitor) -> pb.WatchResponse:
    """Wait for the next frame, and return it with the latest hulls and trails."""
    buffer = monitor.buffer
    with buffer.condition:
        buffer.condition.wait(_MAX_WATCH_INTERVAL_S)
        frame = buffer.frames[-1]
        is_manipulated = buffer.was_manipulated_within(CONFIG.recent_manipulation_s)
    monitor.trails_requested = True
    response = pb.WatchResponse(jpeg=frame.color_jpeg, width=frame.camera.width, height=frame.camera.height)
    if snapshot := monitor.snapshot:
        for hull in snapshot.hulls:
            response.outlines.add(
                object=detection_to_proto(hull.detection), border_px=hull.vertices_px.ravel().tolist()
            )
    if not is_manipulated:
        for trail_px in monitor.trails_px:
            response.trails.add(points_px=trail_px.ravel().tolist())
    return response
