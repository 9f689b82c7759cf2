"""Conversion of the clients' messages to and from domain types."""

from collections.abc import Iterable, Mapping, Sequence

from showsay.domain.meaning import Status
from showsay.errors import BadInputError
from showsay.rpc import converters
from showsay.v1 import (
    agent_pb2,
    ptmove_pb2,
    review_pb2,
    segmenter_pb2,
    speech_pb2,
    translator_pb2,
    typewriter_pb2,
    voice_pb2,
)
from showsay_ptmove.domain.answers import Answer, Detection, Plan, Speech
from showsay_ptmove.domain.speech import Direction, Hypothesis, TranscriberOptions, Voice
from showsay_ptmove.domain.word_discovery import AgentOptions, ListenerOptions, Rollout, SegmentationOptions
from showsay_ptmove.proto_conversion import segment_from_proto, span_to_proto
from showsay_ptmove.review.episode_queries import EpisodeDetails, EpisodeSummary, Playback, ReviewedEpisode
from showsay_ptmove.word_discovery.agent_training import AgentTrainingJob

_STATUSES = {
    Status.UNDERSTOOD: ptmove_pb2.STATUS_UNDERSTOOD,
    Status.UNSURE: ptmove_pb2.STATUS_UNSURE,
    Status.NOT_UNDERSTOOD: ptmove_pb2.STATUS_NOT_UNDERSTOOD,
}
_DIRECTIONS = {
    ptmove_pb2.DIRECTION_TO_MEANING: Direction.TO_MEANING,
    ptmove_pb2.DIRECTION_TO_SPEECH: Direction.TO_SPEECH,
}


def voice_from_proto(voice: voice_pb2.Voice.ValueType) -> Voice:
    return Voice.ROBOT if voice == voice_pb2.VOICE_ROBOT else Voice.TEACHER


def direction_from_proto(direction: ptmove_pb2.Direction.ValueType) -> Direction:
    """Convert `direction`. An unspecified one raises `BadInputError`."""
    if direction not in _DIRECTIONS:
        raise BadInputError("direction is not set. Say whether to translate to meaning or to speech.")
    return _DIRECTIONS[direction]


def transcriber_options_from_proto(message: typewriter_pb2.Typewriter) -> TranscriberOptions:
    return TranscriberOptions(backend=message.backend, language=message.language, model=message.model)


def segmentation_options_from_proto(message: segmenter_pb2.Segmenting) -> SegmentationOptions:
    return SegmentationOptions(
        method=message.method, word_count=message.words, seed=message.seed, encoder=message.encoder
    )


def listener_options_from_proto(message: speech_pb2.Listener) -> ListenerOptions:
    return ListenerOptions(
        commands=list(message.commands),
        backend=message.backend,
        language=message.language,
        model=message.model,
    )


def agent_job_from_proto(request: ptmove_pb2.BabbleRequest) -> AgentTrainingJob:
    practice = request.practice
    return AgentTrainingJob(
        files=request.recordings,
        segmentation=segmentation_options_from_proto(request.segmenting),
        listener=listener_options_from_proto(request.listener),
        options=AgentOptions(
            agent=practice.agent,
            episode_count=practice.episodes,
            step_limit=practice.step_limit,
            seed=practice.seed,
        ),
        segments=[segment_from_proto(segment) for segment in request.segments],
        restart=request.restart,
    )


def rollout_to_proto(rollout: Rollout) -> agent_pb2.Attempt:
    return agent_pb2.Attempt(
        episode=rollout.number,
        played=rollout.segment_indices,
        positions=rollout.positions,
        optimum=rollout.optimal_step_count,
        reached=rollout.reached_origin,
    )


def answer_to_proto(answer: Answer) -> ptmove_pb2.Answer:
    reading = converters.reading_to_proto(answer.reading) if answer.reading else None
    return ptmove_pb2.Answer(status=_STATUSES[answer.status], reading=reading, reason=answer.reason)


def detection_to_proto(detection: Detection) -> ptmove_pb2.SeenObject:
    return ptmove_pb2.SeenObject(
        id=detection.track_id,
        name=detection.name or "",
        confidence=detection.confidence,
        position=detection.position,
    )


def role_detections_to_proto(detections: Mapping[str, Detection]) -> dict[str, ptmove_pb2.SeenObject]:
    return {role: detection_to_proto(detection) for role, detection in detections.items()}


def speech_to_proto(speech: Speech | None) -> ptmove_pb2.Speech | None:
    return ptmove_pb2.Speech(text=speech.text, wav=speech.wav) if speech else None


def plan_to_proto(plan: Plan) -> ptmove_pb2.PlanCommandResponse:
    return ptmove_pb2.PlanCommandResponse(
        answer=answer_to_proto(plan.answer),
        objects=role_detections_to_proto(plan.objects),
        frame=converters.frame_name_to_proto(plan.frame),
        path=converters.track_to_proto(plan.path) if plan.path else None,
        speech=speech_to_proto(plan.speech),
        question=plan.question_id or "",
        scene=converters.scene_to_proto(plan.scene) if plan.scene else None,
    )


def translation_to_proto(hypotheses: Sequence[Hypothesis]) -> translator_pb2.Translation:
    message = translator_pb2.Translation()
    for hypothesis in hypotheses:
        message.hypotheses.add(
            tokens=hypothesis.tokens, score=hypothesis.log_score, probability=hypothesis.probability
        )
    return message


def episode_summaries_to_proto(summaries: Iterable[EpisodeSummary]) -> list[ptmove_pb2.ListedEpisode]:
    return [
        ptmove_pb2.ListedEpisode(id=summary.id, origin=summary.origin, meaning=summary.meaning)
        for summary in summaries
    ]


def reviewed_episode_to_proto(episode: ReviewedEpisode) -> review_pb2.RankedEpisode:
    return review_pb2.RankedEpisode(
        id=episode.id,
        origin=episode.origin,
        meaning=episode.meaning,
        labels=episode.labels,
        doubts=episode.warnings,
    )


def playback_to_proto(playback: Playback) -> review_pb2.Playback:
    message = review_pb2.Playback(wav=playback.wav)
    for word in playback.words:
        message.words.add(role=word.role, concept=word.concept_name, stretch=span_to_proto(word.span))
    return message


def episode_details_to_proto(details: EpisodeDetails) -> review_pb2.ShowEpisodeResponse:
    message = review_pb2.ShowEpisodeResponse(
        episode=reviewed_episode_to_proto(details.episode),
        speech=playback_to_proto(details.playback) if details.playback else None,
        text=details.text,
        scene=converters.scene_to_proto(details.scene) if details.scene else None,
        cast=details.track_ids,
    )
    for thumbnail in details.preview.thumbnails:
        message.glimpses.add(time_s=thumbnail.time_s, jpeg=thumbnail.jpeg)
    for track_id, path in details.preview.image_paths.items():
        message.traces.add(track_id=track_id, places=path.ravel().tolist())
    return message
