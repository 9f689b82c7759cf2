"""Tracking in real video, and lessons that depend on it.

python -m benchmarks.tracking [rgbd_clips color_clips real_lesson household]

The first two draw each clip into .tools/bench/tracks. The tracker's constants were chosen on these clips.
"""

import sys

import cv2

import showsay
from benchmarks.label_free import report_outcomes, train_and_run_commands
from showsay.defaults import IMAGE_ENCODER, SEGMENTATION_MODEL, SPEECH_ENCODER
from showsay_vision.tracking.tracker import track_objects
from testing import real_clips
from testing.commands import TOOLS_DIRECTORY, run_benchmarks
from testing.real_lesson import BOWL_MEANING, BOWL_VIEWS, run_held_out_view
from testing.simulated_lessons import render_episodes, split_by_meaning

HOUSEHOLD_POOL_SIZE = 130


def track_and_draw(name, cells):
    frames, camera = real_clips.read_frames(cells)
    scene = track_objects(frames, camera, None, with_contours=True)
    (output_directory := TOOLS_DIRECTORY / "bench" / "tracks").mkdir(parents=True, exist_ok=True)
    filmstrip = real_clips.draw_filmstrip(scene, frames, camera)
    cv2.imwrite(str(output_directory / f"{name.replace('/', '-')}.jpg"), filmstrip)
    return scene, camera


def score_rgbd_clips(directory):
    clips, errors, object_count = real_clips.list_rgbd_clips(), {}, 0
    for name, clip in clips.items():
        scene, camera = track_and_draw(name, clip.cells)
        object_count += len(scene.tracks)
        if error := real_clips.find_rgbd_tracking_error(scene, camera, clip):
            errors[name] = error
    print(
        f"RGB-D clips (real; model-labelled): {len(clips) - len(errors)} of {len(clips)} are clean;"
        f" {object_count} objects reported of {sum(clip.object_count for clip in clips.values())}. {errors}",
        flush=True,
    )


def score_color_clips(directory):
    clips = real_clips.list_color_clips()
    missed = [
        name
        for name, cells in clips.items()
        if not real_clips.is_color_clip_tracked(*track_and_draw(name, cells), name)
    ]
    print(
        "Color clips (real; model-labelled): the moved object is tracked from its start to its end in"
        f" {len(clips) - len(missed)} of {len(clips)}. Missed: {', '.join(missed)}",
        flush=True,
    )


def score_real_lesson(directory):
    for view in BOWL_VIEWS:
        with showsay.connect(home=directory / "home", learner=view.replace("/", "-")) as learner:
            description, plans = run_held_out_view(learner, view, directory)
        verdict = "correctly" if description.meaning == BOWL_MEANING else f"wrongly as {description.meaning}"
        print(f"{view} (real video and words): described {verdict}, {description.status}")
        report_outcomes("  commands", [(plan.status, is_correct) for plan, is_correct in plans])


def score_household_lesson(directory):
    episodes = render_episodes("ja", object_set="household", count=HOUSEHOLD_POOL_SIZE, fps=10)
    runs = [
        report_outcomes(f"Draw {draw}", train_and_run_commands(*split_by_meaning(episodes, 60, draw)))
        for draw in range(2)
    ]
    report_outcomes("Household objects (simulated), 60 episodes with no labels", *runs)


BENCHMARKS = {
    "rgbd_clips": score_rgbd_clips,
    "color_clips": score_color_clips,
    "real_lesson": score_real_lesson,
    "household": score_household_lesson,
}

if __name__ == "__main__":
    print(f"Encoders: {SPEECH_ENCODER}, {IMAGE_ENCODER}, {SEGMENTATION_MODEL}")
    run_benchmarks(BENCHMARKS, sys.argv[1:])
