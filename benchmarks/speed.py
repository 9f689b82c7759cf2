"""Times that have a goal and no peer. Run it on a quiet machine.

python -m benchmarks.speed [understand vision video growth teach see online]
"""

import random
import sys
from io import BytesIO
from itertools import islice
from statistics import median
from uuid import uuid4

import numpy as np

from benchmarks import label_free
from showsay import connect
from showsay.client.file_upload import FileAttachments
from showsay.client.requests.lesson_rows import build_row_visual_input
from showsay.defaults import SPEECH_ENCODER
from showsay.formats.lesson.reader import read_lesson
from showsay.formats.media.audio import read_audio
from showsay.formats.media.container import read_duration_s
from showsay.formats.media.images import read_color, read_depth
from showsay.formats.rgbd.frames import iter_frames
from showsay_ptmove.storage.database import Database
from showsay_speech.encoding.utterance_encoder import load_utterance_encoder
from showsay_translator.grounded.decoding.utterance_decoder import decode_readings
from showsay_translator.grounded.model import GroundedModel
from showsay_vision.appearance.embeddings import AppearanceEncoder
from showsay_vision.tracking.tracker import track_objects
from testing import corpora, simulated_lessons
from testing.commands import (
    TOOLS_DIRECTORY,
    measure_command,
    run_benchmarks,
    run_json_command,
    start_server,
    time_call,
)
from testing.corpora import shuffle_copy, write_lesson
from testing.teaching import teach_episodes

SEED = 909  # nothing was tuned on it


def time_understand(directory):
    """Time `understand` through ptmove, in this process, and as a whole command."""
    rows, home = shuffle_copy(corpora.list_grid_rows(), SEED), directory / "home"
    with start_server(home) as server, connect(server["address"]) as learner:
        learner.teach(write_lesson(directory / "training", rows[:100]))
        model = GroundedModel.from_bytes(
            Database(home).load_learner("default").require_speech_model().content
        )

        def understand_in_process(path):
            return decode_readings(
                model,
                load_utterance_encoder(SPEECH_ENCODER).encode_utterance(
                    read_audio(BytesIO(path.read_bytes()))
                ),
            )

        pairs_s = [
            [time_call(call, row["audio"])[0] for call in (learner.understand, understand_in_process)]
            for row in rows[100:300]
        ]
        clip = rows[-1]["audio"]
        remote_s = median(
            measure_command("understand", clip, "--server", server["address"])[0] for _ in range(9)
        )
    cold_s = median(measure_command("understand", clip, "--home", home)[0] for _ in range(9))
    served_ms, in_process_ms = 1000 * np.median(pairs_s, axis=0)
    print(
        f"understand, 3 s GRID clips (real), median: {served_ms:.1f} ms through ptmove and"
        f" {in_process_ms:.1f} ms in process."
        f" The whole command: {remote_s:.2f} s with --server, {cold_s:.2f} s embedded"
    )


def _render_lesson():
    lesson = TOOLS_DIRECTORY / "bench/unseen"
    if not (lesson / "lesson.csv").exists():
        run_json_command(
            "simulate", lesson, "--language", "en", "--episodes", 30, "--seed", SEED, "--no-labels"
        )
    return lesson


def time_vision_pipeline(directory):
    """Time decoded VGA frames to the table plane, objects, tracks and embeddings, one episode at a time."""
    encoder, frame_count, seconds = AppearanceEncoder(), 0, 0
    encoder.encode_views([])
    for row in read_lesson(_render_lesson()):
        attachments = FileAttachments()
        frames, cameras = zip(
            *iter_frames(build_row_visual_input(row, attachments).recording, attachments), strict=True
        )
        frame_count += len(frames)
        seconds += time_call(track_objects, frames, cameras[0], encoder)[0]
    print(f"The vision pipeline, {frame_count} VGA frames (simulated): {frame_count / seconds:.0f} a second")


def time_video_teaching(directory):
    lesson = _render_lesson()
    duration_s = sum(read_duration_s(row.path("video"), "video") for row in read_lesson(lesson))
    cold_s, peak_gb = measure_command("teach", lesson, "--home", directory / "embedded")
    with start_server(directory / "served") as server:
        served_s, _ = measure_command("teach", lesson, "--server", server["address"])
    print(
        f"teach, {duration_s:.0f} s of VGA RGB-D and speech (simulated), as a fraction of that:"
        f" {served_s / duration_s:.2f} with --server; {cold_s / duration_s:.2f} embedded, in {peak_gb:.1f} GB"
    )


def time_large_lessons(directory):
    """Teach unlabelled tracks. Each of 250 utterances is reused with new noise and new tracks."""
    rng, rows = np.random.default_rng(SEED), []
    for index, episode in enumerate(simulated_lessons.build_track_episodes(directory, 250, SEED) * 20):
        samples = read_audio(episode.row["audio"])
        rows.append(
            {
                "audio": simulated_lessons.write_audio(
                    directory / f"speech-{index}.wav", samples + rng.normal(0, 0.002, len(samples))
                ),
                "tracks": simulated_lessons.write_tracks(
                    directory / f"tracks-{index}.csv",
                    simulated_lessons.sample_track_rows(episode.scenario, rng),
                ),
            }
        )
    for count in 500, 5000:
        lesson = write_lesson(directory / "lesson", rows[:count])
        seconds, peak_gb = measure_command("teach", lesson, "--home", directory / f"home-{count}")
        print(f"teach, {count} episodes as tracks (simulated): {seconds:.0f} s, {peak_gb:.1f} GB", flush=True)


def time_teach(directory):
    for count in 100, 400:
        lesson = write_lesson(directory / "training", shuffle_copy(corpora.list_grid_rows(), 0)[:count])
        seconds, _ = measure_command("teach", lesson, "--home", directory / f"home-{count}")
        print(f"teach, {count} GRID utterances (real), the whole command: {seconds:.1f} s")


def time_see(directory):
    rows = corpora.list_osd_rows()
    frames = [(read_color(row["image"]), read_depth(row["depth"])) for row in rows]
    with start_server(directory / "home") as server, connect(server["address"]) as learner:
        learner.see(frames[0][0], depth=frames[0][1])
        frame_s = median(time_call(learner.see, rgb, depth=depth)[0] for rgb, depth in frames)
        lesson = write_lesson(directory / "osd", rows * 4)
        served_s, _ = measure_command(
            "see", lesson, "--out", directory / "masks", "--server", server["address"]
        )
    embedded_s, _ = measure_command("see", lesson, "--out", directory / "masks", "--home", directory / "home")
    print(
        f"see, OSD frames (real), frames a second: {1 / frame_s:.0f} one at a time from arrays;"
        f" the whole command on {4 * len(rows)} files, {4 * len(rows) / served_s:.0f} with --server"
        f" and {4 * len(rows) / embedded_s:.0f} embedded"
    )


def time_incremental_update(directory):
    """100 videos and then 900 episodes as tracks, with no labels, and single episodes added after each."""
    videos, tracks = (
        iter(simulated_lessons.render_episodes("zh")),
        iter(simulated_lessons.build_track_episodes(directory, 910, 1, "zh")),
    )
    with start_server(label_free.HOME) as server, connect(server["address"], learner=uuid4().hex) as learner:
        for lesson in islice(videos, 100), islice(tracks, 890):
            result = teach_episodes(learner, lesson)
            # A random start time changes the cache key, so that the video is tracked again.
            start = {"start": random.uniform(0.001, 0.01)}
            added_s = [
                median(
                    teach_episodes(learner, [episode.row | extra_cells]).seconds
                    for episode in islice(episodes, 5)
                )
                for episodes, extra_cells in ((videos, start), (tracks, {}))
            ]
            print(
                f"One more episode (simulated) at {result.episodes}, median:"
                f" {added_s[0]:.2f} s as VGA video and {added_s[1]:.2f} s as tracks."
                f" Learning from all took {result.seconds:.0f} s",
                flush=True,
            )


BENCHMARKS = {
    "understand": time_understand,
    "vision": time_vision_pipeline,
    "video": time_video_teaching,
    "growth": time_large_lessons,
    "teach": time_teach,
    "see": time_see,
    "online": time_incremental_update,
}


if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
