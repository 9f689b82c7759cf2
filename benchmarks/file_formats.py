"""Color-only video, and one episode in each recording format.

python -m benchmarks.file_formats [handheld rgbd]
"""

import shutil
import sys
from collections import Counter
from statistics import fmean

import numpy as np

from benchmarks.label_free import open_trained_learner
from showsay.defaults import IMAGE_ENCODER, SEGMENTATION_MODEL, SPEECH_ENCODER
from showsay.domain.meaning import LANDMARK, NO_LANDMARK
from showsay.scene import Camera
from showsay.simulation.lessons import LessonConfig, sample_scenarios, write_lesson
from testing import simulated_lessons
from testing.commands import TOOLS_DIRECTORY, run_benchmarks
from testing.recording_formats import RecordedEpisode, write_bag, write_frame_directories, write_phone_video
from testing.teaching import open_rows

_TOLERANCE_PX = 25  # half of an object's width


def score_handheld_video(directory):
    print(f"Encoders: {SPEECH_ENCODER}, {IMAGE_ENCODER}, {SEGMENTATION_MODEL}")
    for draw in range(2):
        lesson, commands = simulated_lessons.split_by_meaning(
            simulated_lessons.render_handheld_episodes(), 120, draw, 80
        )
        labeled_rows = [episode.row | {LANDMARK: NO_LANDMARK} | episode.meaning for episode in commands]
        with open_trained_learner(lesson) as learner, open_rows(learner, labeled_rows) as rows:
            scores = learner.evaluate(rows)
            plans = list(learner.each(learner.do, rows))
        correct = [
            _is_plan_correct(plan, episode, scores.mapping)
            for plan, episode in zip(plans, commands, strict=True)
        ]
        accepted = [
            is_correct for is_correct, plan in zip(correct, plans, strict=True) if plan.status == "understood"
        ]
        print(
            f"Handheld color (simulated), 120 episodes, {len(rows)} unseen combinations:"
            f" understand {scores.by_verb['understand'].exact:.3f},"
            f" describe {scores.by_verb['describe'].exact:.3f}, do {fmean(correct):.3f};"
            f" acts on {len(accepted)}, {accepted.count(False)} wrongly",
            flush=True,
        )


def _is_plan_correct(plan, episode, mapping):
    """Return whether `plan` has the true meaning, and its objects are at the true pixels."""
    if (
        plan.path is None
        or {role: mapping.get(concept) for role, concept in plan.meaning.items()} != episode.meaning
    ):
        return False
    for role, detected in plan.objects.items():
        ray = Camera().matrix @ episode.scenario.to_camera(episode.scenario.starts_m[episode.meaning[role]])
        if np.linalg.norm(ray[:2] / ray[2] - detected.position[:2]) > _TOLERANCE_PX:
            return False
    return True


FORMAT_WRITERS = {
    "directories of PNG": write_frame_directories,
    "directories, float depth, not registered": lambda directory, recording: write_frame_directories(
        directory, recording.unregister_depth(), floats=True
    ),
    "ROS 1 bag": lambda directory, recording: write_bag(directory / "a.bag", recording),
    "ROS 2 SQLite, float depth": lambda directory, recording: write_bag(
        directory / "a", recording, "SQLITE3", floats=True
    ),
    "MCAP, JPEG, not registered": lambda directory, recording: write_bag(
        directory / "a", recording.unregister_depth(), compressed=True
    ),
    "color only, rotated MP4": lambda directory, recording: write_phone_video(
        directory / "a.mp4", recording, quarter_turns=-1
    ),
    "color only, WebM with a frame in four dropped": lambda directory, recording: write_phone_video(
        directory / "a.webm", recording, frame_slice=np.arange(len(recording.rgb)) % 4 != 3
    ),
}


def compare_recording_formats(directory, test_count=12):
    scenarios, source_directory = sample_scenarios(40 + test_count, 7), TOOLS_DIRECTORY / "bench" / "forms"
    if not (source_directory / "lesson.csv").exists():
        write_lesson(source_directory, scenarios, LessonConfig("ja", fps=10), resume=True)
    files = [
        {
            "audio": source_directory / f"audio/{index:04}.wav",
            "video": source_directory / f"video/{index:04}.mp4",
        }
        | {"depth": source_directory / f"depth/{index:04}.mkv"}
        for index in range(1, len(scenarios) + 1)
    ]
    lesson = [
        row | {LANDMARK: NO_LANDMARK} | scenario.meaning
        for row, scenario in zip(files, scenarios, strict=True)
    ]
    match_counts = Counter()
    with open_trained_learner(lesson[:40]) as learner:

        def infer_meanings(cells):
            with open_rows(learner, [cells]) as (row,):
                return learner.describe(row).meaning, learner.understand(row).meaning

        for cells in files[40:]:
            expected, recording = infer_meanings(cells), RecordedEpisode.read(**cells)
            for name, write in FORMAT_WRITERS.items():
                (output_directory := directory / "recording").mkdir()
                written_cells = write(output_directory, recording)
                match_counts[name] += (
                    infer_meanings(
                        written_cells | ({"audio": cells["audio"]} if "times" in written_cells else {})
                    )
                    == expected
                )
                shutil.rmtree(output_directory)
    for name, match_count in match_counts.items():
        print(f"{name} (simulated): same meanings as the video files in {match_count} of {test_count}")


BENCHMARKS = {"handheld": score_handheld_video, "rgbd": compare_recording_formats}


if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
