"""Unlabelled lessons of simulated scenes, with simulated or real speech, and the validation of plans."""

import csv
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np

from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.writers import encode_wav
from showsay.simulation.language import LANGUAGES, generate_sentence
from showsay.simulation.lessons import LessonConfig, sample_scenarios, write_lesson
from showsay.simulation.object_sets import PAPER
from showsay.simulation.plan_validation import find_plan_violation
from showsay.simulation.props import get_paper_props
from showsay.simulation.scenario import Scenario, sample_scenario
from showsay.simulation.speech_synthesis import synthesize_utterance
from testing import corpora
from testing.commands import TOOLS_DIRECTORY
from testing.corpora import shuffle_copy

POOL_SIZE = 200
GRID_MOTIONS = {"bin": "closer", "lay": "away", "place": "onto", "set": "over"}
SYNONYMS = {"コップ": "ゆのみ", "ペンギン": "とりさん", "もちあげて": "うかせて", "のせて": "おいて"}
FILLERS = "えーと、", "あの、", "じゃあ、", "つぎは"


@dataclass(frozen=True)
class SimulatedEpisode:
    """A lesson row, and the scenario that is its ground truth."""

    row: dict
    scenario: Scenario

    @property
    def meaning(self):
        return self.scenario.meaning

    def with_audio(self, audio):
        return replace(self, row=self.row | {"audio": audio})

    def find_plan_error(self, plan):
        """Return why `plan` does not perform the scenario's command, or None if it does."""
        if plan.path is None:
            return plan.reason
        path_m = plan.path[:, 1:]
        return find_plan_violation(
            self.scenario, self.scenario.from_camera(path_m) if plan.frame == "camera" else path_m
        )


@cache
def render_episodes(language, seed=0, object_set=PAPER, count=POOL_SIZE, fps=30):
    """Return episodes with VGA RGB-D video, which is cached on disk and shared by all languages."""
    scenarios, directories = sample_scenarios(count, seed, object_set=object_set), {}
    suffix = "" if (object_set, count, fps) == (PAPER, POOL_SIZE, 30) else f"-{object_set}-{count}-{fps}"
    for cached_language in dict.fromkeys(["ja", language]):
        prefix = "simulated" if cached_language == "ja" else "spoken"
        directories[cached_language] = (
            TOOLS_DIRECTORY / "bench" / f"{prefix}-{cached_language}-{seed}{suffix}"
        )
        if not (directories[cached_language] / "lesson.csv").exists():
            write_lesson(
                directories[cached_language],
                scenarios,
                LessonConfig(cached_language, fps=fps, with_video=cached_language == "ja"),
            )
    return [
        SimulatedEpisode(
            {
                "audio": directories[language] / f"audio/{index:04}.wav",
                "video": directories["ja"] / f"video/{index:04}.mp4",
                "depth": directories["ja"] / f"depth/{index:04}.mkv",
            },
            scenario,
        )
        for index, scenario in enumerate(scenarios, 1)
    ]


@cache
def render_handheld_episodes():
    """Return episodes with VGA phone video at 15 fps, 0.7 degrees of shake, and speech on the audio track."""
    scenarios, directory = sample_scenarios(POOL_SIZE, 0), TOOLS_DIRECTORY / "bench" / "hand-held"
    if not (directory / "lesson.csv").exists():
        config = LessonConfig("ja", fps=15, with_depth=False, shake_deg=0.7)
        write_lesson(directory, scenarios, config, resume=True)
    return [
        SimulatedEpisode({"video": directory / f"video/{index:04}.mp4"}, scenario)
        for index, scenario in enumerate(scenarios, 1)
    ]


def split_by_meaning(episodes, count, seed, max_test_count=60):
    """Return `count` training episodes, and test episodes whose meanings are not among theirs."""
    episodes = shuffle_copy(episodes, seed)
    training_meanings = [episode.meaning for episode in episodes[:count]]
    return episodes[:count], list(
        islice(
            (episode for episode in episodes[count:] if episode.meaning not in training_meanings),
            max_test_count,
        )
    )


def sample_track_rows(scenario, rng, names=None, start_s=0.0):
    """Return (time, object, x, y, z) rows at 30 Hz, with 3 mm of Gaussian noise."""
    return [
        [
            round(start_s + time_s, 4),
            (names or {}).get(name, name),
            *(center_m + rng.normal(0, 0.003, 3)).round(4),
        ]
        for time_s in np.arange(0, scenario.duration_s, 1 / 30).tolist()
        for name, center_m in scenario.get_positions_m(time_s).items()
    ]


def write_tracks(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["t", "object", "x", "y", "z"], *rows])
    return path


def write_audio(path, samples):
    path.write_bytes(encode_wav(samples, RATE_HZ))
    return path


def build_track_episodes(directory, count, seed, language="ja", object_set=PAPER):
    """Return episodes with track files, which need no rendering."""
    directory.mkdir(parents=True, exist_ok=True)
    rng, episodes = np.random.default_rng(seed), []
    for index, scenario in enumerate(sample_scenarios(count, seed, object_set=object_set)):
        audio = write_audio(
            directory / f"{index}.wav",
            synthesize_utterance(generate_sentence(scenario.meaning, language, rng)[0], language, rng),
        )
        episodes.append(
            SimulatedEpisode(
                {
                    "audio": audio,
                    "tracks": write_tracks(directory / f"{index}.csv", sample_track_rows(scenario, rng)),
                },
                scenario,
            )
        )
    return episodes


def build_grid_episodes(directory, seed, *, shared_objects):
    """Return episodes with GRID's speech: command = motion, color = trajector, digit = landmark.

    With `shared_objects` there are ten objects, of which four are named by both a color and a digit.
    """
    rng, episodes, rows = np.random.default_rng(seed), [], corpora.list_grid_rows()
    colors, digits = (sorted({row[f"slot.{slot}"] for row in rows}) for slot in ("color", "digit"))
    for index, row in enumerate(rows):
        words = row["slot.color"], row["slot.digit"]
        role_objects = [
            list(get_paper_props())[index] for index in (colors.index(words[0]), digits.index(words[1]))
        ]
        if role_objects[0] != role_objects[1]:
            scenario = sample_scenario(
                rng,
                {
                    "trajector": role_objects[0],
                    "motion": GRID_MOTIONS[row["slot.command"]],
                    "landmark": role_objects[1],
                },
            )
            marker_words = [
                *words,
                *(word for word in rng.permutation(colors + digits).tolist() if word not in words),
            ]
            names = {
                name: f"marker {(colors + digits).index(word)}"
                for name, word in zip(scenario.starts_m, marker_words, strict=False)
            }
            tracks = write_tracks(
                directory / f"{index}.csv",
                sample_track_rows(scenario, rng, None if shared_objects else names),
            )
            episodes.append(SimulatedEpisode({"audio": row["audio"], "tracks": tracks}, scenario))
    return episodes


def build_ecat_rows(directory, seed, *, name_objects):
    """Return real ECAT tracks, each with a recorded word for its motion and optionally for its objects."""
    rng, clips = np.random.default_rng(seed), corpora.list_spoken_word_rows()
    words = {"toward": "go", "away_from": "left", "past": "stop", "object1": "up", "object2": "right"}
    unused_clips = {
        word: [clip["audio"] for clip in shuffle_copy(clips, seed) if clip["slot.word"] == word]
        for word in words.values()
    }
    rows = []
    for index, (row, truth) in enumerate(
        zip(corpora.list_motion_rows("ecat-events"), corpora.read_labels("motion/ecat-events"), strict=True)
    ):
        audio = unused_clips[words[row["motion"]]].pop()
        if name_objects:
            trajector_audio, landmark_audio = (
                rng.choice(unused_clips[words[truth[role]]]) for role in ("mover", "landmark")
            )
            audio = write_audio(
                directory / f"{index}.wav",
                np.concatenate(
                    [_normalize_peak(read_audio(path)) for path in (trajector_audio, audio, landmark_audio)]
                ),
            )
        rows.append(row | {"audio": audio})
    return rows


def _normalize_peak(samples):
    return samples * 0.5 / np.abs(samples).max()


def add_synonyms_and_fillers(directory, episodes, seed):
    """Return `episodes` with Japanese speech that has `FILLERS` and `SYNONYMS`."""
    rng, variants = np.random.default_rng(seed), []
    for index, episode in enumerate(episodes):
        text = generate_sentence(episode.meaning, "ja", rng)[0]
        for word, synonym in SYNONYMS.items():
            text = text.replace(word, rng.choice([word, synonym]))
        text = rng.choice([*FILLERS, "", "", ""]) + text + rng.choice(["ください", "ね", "", ""])
        variants.append(
            episode.with_audio(
                write_audio(directory / f"variant-{index}.wav", synthesize_utterance(text, "ja", rng))
            )
        )
    return variants


def write_non_commands(directory, count, seed):
    """Write `count` Japanese utterances that contain taught words but are not commands."""
    rng, nouns = np.random.default_rng(seed), [LANGUAGES["ja"].nouns[name] for name in get_paper_props()]
    patterns = (
        "きのう{}をかったんだ", "この{}はかわいいね", "{}はどこにあるの",
        "{}と{}はどっちがすき", "むすめが{}をほしがっている",
        "にもつをもちあげてくれてありがとう", "ゆうべともだちとはなしていた",
        "かいらんばんをまわしておいたよ",
        "{}をまわしてはいけません", "{}をもちあげてもいいですか", "{}を{}にのせないで",
    )  # fmt: skip
    texts = [
        patterns[index % len(patterns)].format(*rng.choice(nouns, 2, replace=False)) for index in range(count)
    ]
    return [
        write_audio(directory / f"non-command-{index}.wav", synthesize_utterance(text, "ja", rng))
        for index, text in enumerate(texts)
    ]


def write_noise_clips(directory, count, seed):
    """Write `count` clips of silence, white noise, modulated tones and impulses."""
    rng, times_s = np.random.default_rng(seed), np.arange(2 * RATE_HZ) / RATE_HZ
    generators = (
        lambda: 0 * times_s,
        lambda: rng.normal(0, 0.1, len(times_s)),
        lambda: (
            0.2 * np.sin(2 * np.pi * rng.uniform(80, 900) * times_s) * np.sin(rng.uniform(2, 20) * times_s)
        ),
        lambda: (
            rng.normal(0, 0.2, len(times_s))
            * np.exp(-rng.uniform(10, 60) * (times_s % rng.uniform(0.2, 0.9)))
        ),
    )
    return [
        write_audio(directory / f"noise-{index}.wav", generators[index % len(generators)]())
        for index in range(count)
    ]


def write_continuous_session(directory, episodes, seed):
    """Concatenate `episodes` into one row. Speech comes before, during or after each movement."""
    rng, rows, chunks, now_s = np.random.default_rng(seed), [], [], 0.0
    for episode in episodes:
        speech, scenario = read_audio(episode.row["audio"]), episode.scenario
        speech_s, motion_s = len(speech) / RATE_HZ, scenario.duration_s
        speech_at_s, motion_at_s = np.add(
            [(0, speech_s), (0, 0), (motion_s, 0)][rng.integers(3)], rng.uniform(0.5, 1)
        )
        total_s = round(max(speech_at_s + speech_s, motion_at_s + motion_s) + rng.uniform(1, 2), 1)
        rows += sample_track_rows(
            replace(scenario, times_s=scenario.times_s + motion_at_s, duration_s=total_s - 0.01),
            rng,
            None,
            now_s,
        )
        padding_count = round(speech_at_s * RATE_HZ)
        chunks.append(np.pad(speech, (padding_count, round(total_s * RATE_HZ) - padding_count - len(speech))))
        now_s += total_s
    samples = np.concatenate(chunks)
    audio = write_audio(directory / "session.wav", samples + rng.normal(0, 0.002, len(samples)))
    return {"audio": audio, "tracks": write_tracks(directory / "session.csv", rows)}
