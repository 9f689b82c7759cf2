"""A lesson of real RGB-D clips and real recorded words. No corpus has the two together."""

import numpy as np

from showsay.formats.media.audio import read_audio
from testing.corpora import DATA_DIRECTORY, read_labels, shuffle_copy
from testing.real_clips import START_TOLERANCE_PX, list_rgbd_clips, project_to_pixels, read_frames
from testing.simulated_lessons import write_audio
from testing.teaching import open_rows, teach_episodes

BOWL_VIEWS = "honnotate/bowl-mas", "honnotate/bowl-sub2", "honnotate/bowl-sub3"
BOWL_MEANING = {"trajector": "bowl", "motion": "lift-and-return"}
_MEANINGS = dict.fromkeys(BOWL_VIEWS, BOWL_MEANING) | {
    "mustard/lift": {"trajector": "bottle", "motion": "carry"},
    "mustard/place": {"trajector": "bottle", "motion": "put-down"},
    "screwmimic/insert_roll_1": {"trajector": "roll", "motion": "insert", "landmark": "box"},
    "xsim/mug-on-holder": {"trajector": "mug", "motion": "hang", "landmark": "holder"},
}
# The learner has no prior vocabulary, so the words are arbitrary: digits for objects, commands for motions.
_OBJECT_DIGITS = {
    "bowl": "one",
    "bottle": "two",
    "roll": "three",
    "box": "four",
    "mug": "five",
    "holder": "six",
}
_MOTION_WORDS = {
    "lift-and-return": "up",
    "carry": "right",
    "put-down": "down",
    "insert": "left",
    "hang": "stop",
}
_TAKES_PER_CLIP = 4
_MIN_LIFT_M = 0.1


class _SentenceBuilder:
    """Joins recordings of single words into sentences. No recording is used twice."""

    def __init__(self, directory, seed):
        self._directory, self._count = directory, 0
        self._recordings = {}
        for corpus in "speech/fsdd", "speech/speech-commands":
            for row in shuffle_copy(read_labels(corpus), seed):
                self._recordings.setdefault(row["text"], []).append(DATA_DIRECTORY / corpus / row["file"])

    def write_sentence(self, meaning):
        words = [
            (_MOTION_WORDS if role == "motion" else _OBJECT_DIGITS)[name] for role, name in meaning.items()
        ]
        samples = np.concatenate([read_audio(self._recordings[word].pop()) for word in words])
        self._count += 1
        return write_audio(self._directory / f"sentence-{self._count}.wav", samples)


def run_held_out_view(learner, held_out_view, directory, command_count=5):
    """Teach every clip but one view of the bowl, and test on that view.

    Returns:
        The description, and each plan with whether its path starts at the bowl and lifts it.
    """
    clips, sentences = list_rgbd_clips(), _SentenceBuilder(directory, BOWL_VIEWS.index(held_out_view))
    rows = [
        clips[name].cells | {"audio": sentences.write_sentence(meaning), "landmark": "-"} | meaning
        for name, meaning in _MEANINGS.items()
        for _ in range(_TAKES_PER_CLIP)
        if name != held_out_view
    ]
    teach_episodes(learner, rows)
    clip = clips[held_out_view]
    camera = read_frames(clip.cells)[1]
    commands = [clip.cells | {"audio": sentences.write_sentence(BOWL_MEANING)} for _ in range(command_count)]
    with open_rows(learner, commands) as command_rows:
        description, plans = learner.describe(command_rows[0]), list(learner.each(learner.do, command_rows))
    return description, [(plan, _is_bowl_lifted(plan, clip, camera)) for plan in plans]


def _is_bowl_lifted(plan, clip, camera):
    if plan.path is None or plan.meaning != BOWL_MEANING:
        return False
    path_m = plan.path[:, 1:]
    start_error_px = np.linalg.norm(project_to_pixels(path_m[:1], camera)[0] - clip.start_px)
    # These cameras are nearly level, so up is close to -y.
    rises_m = path_m[0, 1] - path_m[:, 1]
    returns_to_start = np.linalg.norm(path_m[-1] - path_m[0]) < _MIN_LIFT_M
    return bool(start_error_px < START_TOLERANCE_PX and rises_m.max() > _MIN_LIFT_M and returns_to_start)
