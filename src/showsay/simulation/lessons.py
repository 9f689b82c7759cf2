"""Writes scenarios as an ordinary lesson, with a ground-truth file."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from showsay.domain.meaning import NO_LANDMARK, SCENE_ROLES, Meaning
from showsay.errors import BadInputError
from showsay.formats.lesson.reader import LESSON_FILE
from showsay.formats.lesson.tables import read_table, write_table
from showsay.formats.media.audio import RATE_HZ
from showsay.formats.media.writers import encode_wav, write_clip, write_recording
from showsay.scene import Camera
from showsay.simulation.language import LANGUAGES, generate_sentence
from showsay.simulation.object_sets import PAPER
from showsay.simulation.render import render_handheld_video, render_rgbd_video
from showsay.simulation.scenario import Scenario, sample_meaning, sample_scenario
from showsay.simulation.speech_synthesis import require_synthesizer, synthesize_utterance

TRUTH_FILE = "truth.csv"
_CAMERA_FILE = "camera.json"


@dataclass(frozen=True)
class LessonConfig:
    """How a simulated lesson is rendered, and which columns it has."""

    language: str
    width: int = Camera.width
    fps: int = 30
    with_labels: bool = True
    with_text: bool = False
    with_video: bool = True
    with_depth: bool = True  # without it, the speech is on the video's sound track
    shake_deg: float = 0.0


def sample_scenarios(
    count: int, seed: int, held_out: Sequence[Meaning] = (), object_set: str = PAPER
) -> list[Scenario]:
    """Draw `count` episodes of the named set, none with a meaning in `held_out`.

    A longer lesson with the same `seed` begins with the same episodes.

    Raises:
        BadInputError: `object_set` is unknown, or all of its meanings are held out.
    """
    generators = [np.random.default_rng([seed, number]) for number in range(count)]
    return [sample_scenario(rng, sample_meaning(rng, held_out, object_set), object_set) for rng in generators]


def write_lesson(
    directory: Path,
    scenarios: Sequence[Scenario],
    config: LessonConfig,
    progress: Callable[[float], None] = lambda _: None,
    *,
    resume: bool = False,
) -> list[str]:
    """Render `scenarios` in parallel as a lesson, and return each episode's sentence.

    Args:
        directory: Absent, empty, or an earlier simulated lesson.
        scenarios: One for each episode.
        config: The language, the video format and the columns.
        progress: Called with the fraction of episodes rendered.
        resume: Whether to keep the episodes that an identical, interrupted call finished.

    Raises:
        BadInputError: `config` is invalid, or `directory` holds other files.
        ShowsayError: The language's synthesizer is not installed.
    """
    if config.language not in LANGUAGES:
        raise BadInputError(f"The simulator has no language {config.language}. Use {', '.join(LANGUAGES)}.")
    if config.width % 8:
        raise BadInputError(f"The width must be a multiple of 8, but is {config.width}.")
    if config.shake_deg and config.with_depth:
        raise BadInputError("A depth camera must stand still. Add --no-depth, or leave out --shake.")
    require_synthesizer(config.language)
    if (
        directory.exists()
        and not (directory / TRUTH_FILE).exists()
        and (directory.is_file() or any(directory.iterdir()))
    ):
        raise BadInputError(
            f"{directory} is not empty, and is not a simulated lesson. Give another directory."
        )
    directory.mkdir(parents=True, exist_ok=True)
    (directory / TRUTH_FILE).write_text("")
    (directory / LESSON_FILE).unlink(missing_ok=True)
    if not config.with_depth:
        media_columns = ["video"]
    elif config.with_video:
        media_columns = ["audio", "video", "depth"]
    else:
        media_columns = ["audio"]
    for name in "truth", *media_columns:
        (directory / name).mkdir(exist_ok=True)
    (directory / _CAMERA_FILE).write_text(
        json.dumps(asdict(Camera.from_kinect_width(config.width)), indent=1)
    )

    rows = [_build_row(number, scenario, config.language) for number, scenario in enumerate(scenarios, 1)]
    jobs = [
        delayed(_write_episode)(directory.absolute(), cells, scenario, config)
        for cells, scenario in zip(rows, scenarios, strict=True)
        if not (resume and (directory / cells["tracks"]).exists())
    ]
    for completed_count, _ in enumerate(Parallel(-1, return_as="generator")(jobs) if jobs else [], 1):
        progress(completed_count / len(jobs))
    columns = list(media_columns)
    if "depth" in media_columns:
        columns.append("camera")
    if config.with_labels:
        columns += SCENE_ROLES
    if config.with_text:
        columns += ["text", "meaning"]
    for name, header in {TRUTH_FILE: ["row", *SCENE_ROLES, "text", "tracks"], LESSON_FILE: columns}.items():
        write_table(directory / name, header, ([cells[column] for column in header] for cells in rows))
    return [cells["text"] for cells in rows]


def read_ground_truth(directory: Path) -> list[Meaning]:
    """Return the true meaning of each episode of the simulated lesson in `directory`."""
    path = directory / TRUTH_FILE
    table = read_table(path, str(path), SCENE_ROLES.__contains__)
    columns = dict(zip(SCENE_ROLES, table.require_columns(*SCENE_ROLES), strict=True))
    return [
        {role: cells[index] for role, index in columns.items() if cells[index] != NO_LANDMARK}
        for _, cells in table.rows
    ]


def _build_row(row_number: int, scenario: Scenario, language: str) -> dict[str, str]:
    text, structure = generate_sentence(
        scenario.meaning, language, np.random.default_rng(scenario.appearance_seed)
    )
    return {role: scenario.meaning.get(role, NO_LANDMARK) for role in SCENE_ROLES} | {
        "row": str(row_number),
        "text": text,
        "meaning": structure,
        "audio": f"audio/{row_number:04}.wav",
        "video": f"video/{row_number:04}.mp4",
        "depth": f"depth/{row_number:04}.mkv",
        "tracks": f"truth/{row_number:04}.csv",
        "camera": _CAMERA_FILE,
    }


def _write_episode(
    directory: Path, cells: Mapping[str, str], scenario: Scenario, config: LessonConfig
) -> None:
    audio_path, video_path, depth_path, tracks_path = (
        directory / cells[key] for key in ("audio", "video", "depth", "tracks")
    )
    voice_rng, camera_rng = np.random.default_rng(scenario.appearance_seed).spawn(2)
    samples = synthesize_utterance(cells["text"], config.language, voice_rng)
    camera = Camera.from_kinect_width(config.width)
    if config.with_depth:
        audio_path.write_bytes(encode_wav(samples, RATE_HZ))
    else:
        # The video must cover both the utterance and the motion.
        scenario = replace(scenario, duration_s=max(scenario.duration_s, len(samples) / RATE_HZ))
        frames = render_handheld_video(scenario, camera, camera_rng, config.fps, config.shake_deg)
        write_clip(frames, camera, config.fps, samples, RATE_HZ, video_path)
    if config.with_depth and config.with_video:
        write_recording(
            render_rgbd_video(scenario, camera, camera_rng, config.fps),
            camera,
            config.fps,
            video_path,
            depth_path,
        )
    positions = (
        [f"{time_s:.4f}", name, *(f"{value:.4f}" for value in scenario.to_camera(center_m))]
        for time_s in np.arange(0, scenario.duration_s, 1 / config.fps).tolist()
        for name, center_m in sorted(scenario.get_positions_m(time_s).items())
    )
    write_table(tracks_path, ["t", "object", "x", "y", "z"], positions)
