"""The episodes that the experiments run on, and their splits."""

import hashlib
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from showsay.domain.meaning import LANDMARK, NO_LANDMARK, SCENE_ROLES, Meaning
from showsay.errors import BadInputError, error_context
from showsay.formats.lesson.reader import Row, read_lesson
from showsay.formats.text.conceptual_structure import format_structure, parse_structure
from showsay.formats.text.syllables import select_tokenizer
from showsay.simulation.lessons import LessonConfig, sample_scenarios, write_lesson
from showsay.simulation.speech_synthesis import require_synthesizer

_TEST_FRACTION = 0.2
_MIN_EPISODES = 10
_FPS = 10  # the rate at which vision samples frames
_FILE_COLUMNS = "audio", "video", "depth", "camera", "times", "tracks"
_VISUAL_COLUMNS = "video", "depth", "camera", "fps", "times", "tracks", "up", "start", "end"


@dataclass(frozen=True)
class Example:
    """One episode, with its reference tokens and meaning."""

    row: Row
    text: list[str]
    structure: list[str]
    meaning: Meaning
    true_positions_m: Mapping[str, list[float]] = field(
        default_factory=dict
    )  # where each object truly starts

    def build_visual_row(self, meaning: Meaning | None = None) -> Row:
        """Return the row with only its visual input, labeled with `meaning` if one is given."""
        return self._build_row(
            {key: self.row.cells[key] for key in _VISUAL_COLUMNS if key in self.row.cells}, meaning
        )

    def build_speech_row(self, meaning: Meaning | None = None) -> Row:
        """Return the row with only its audio, labeled with `meaning` if one is given."""
        cells = {key: self.row.cells[key] for key in ("start", "end") if key in self.row.cells}
        return self._build_row(
            cells | {"audio": self.row.cells.get("audio") or self.row.cells["video"]}, meaning
        )

    def _build_row(self, cells: dict[str, str], meaning: Meaning | None) -> Row:
        """Return the row with only `cells`, and no labels but those of `meaning`."""
        labels = {LANDMARK: NO_LANDMARK, **meaning} if meaning else {}
        slots = {role: labels.pop(role) for role in list(labels) if role not in SCENE_ROLES}
        return replace(self.row, cells=cells | labels, slots=slots, notes={})


@dataclass(frozen=True)
class Split:
    """A partition of the examples' indices."""

    train_indices: list[int]
    test_indices: list[int]


def simulate_corpora(
    directory: Path,
    episode_count: int,
    seed: int,
    languages: Sequence[str],
    width: int,
    progress: Callable[[str, float], None],
) -> dict[str, list[Example]]:
    """Simulate the same episodes in each language, and return the examples by language.

    Args:
        directory: Gets a lesson for each language. Finished episodes in it are reused.
        episode_count: The number of episodes.
        seed: Determines the scenarios.
        languages: Language codes. Video is rendered only for the first.
        width: The frame width in pixels.
        progress: Called with a stage's label and its completed fraction.

    Raises:
        ShowsayError: A language's synthesizer is not installed.
    """
    for language in languages:
        require_synthesizer(language)
    scenarios, corpora = sample_scenarios(episode_count, seed), {}
    for language in languages:
        lesson_config = LessonConfig(
            language, width, _FPS, with_text=True, with_video=language == languages[0]
        )
        write_lesson(
            directory / language,
            scenarios,
            lesson_config,
            partial(progress, f"Simulating {language}"),
            resume=True,
        )
        corpora[language] = [
            replace(
                example,
                true_positions_m={
                    name: scenario.to_camera(position_m).tolist()
                    for name, position_m in scenario.starts_m.items()
                },
            )
            for example, scenario in zip(read_examples(directory / language), scenarios, strict=True)
        ]
    return corpora


def read_examples(lesson: Path, encoding: str | None = None) -> list[Example]:
    """Return the episodes of `lesson`, whose table has the text `encoding`.

    Raises:
        BadInputError: It has fewer than ten rows, or a row has neither labels nor a meaning.
    """
    rows = read_lesson(lesson.absolute(), encoding)
    if len(rows) < _MIN_EPISODES:
        raise BadInputError(
            f"{lesson} has {len(rows)} episodes, and the experiments need at least {_MIN_EPISODES}."
        )
    tokenize, examples = select_tokenizer(row.cells.get("text", "") for row in rows), []
    for row in rows:
        structure = row.cells.get("meaning", "").split()
        labels = {role: label for role, label in row.labels.items() if label != NO_LANDMARK}
        if not (meaning := labels or parse_structure(structure)):
            raise BadInputError(
                f"{row.origin}: the experiments need labels, or a meaning in the paper's notation"
            )
        examples.append(
            Example(row, tokenize(row.cells.get("text", "")), structure or format_structure(meaning), meaning)
        )
    return examples


def compute_fingerprint(examples: Sequence[Example]) -> str:
    """Return a cache key that changes when a row of `examples`, or any of its files, changes."""
    metadata = []
    for row in (example.row for example in examples):
        with error_context(row.origin):
            paths = [row.path(column) for column in _FILE_COLUMNS if column in row.cells]
        files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        metadata.append([row.cells, row.slots, [(str(file), file.stat().st_mtime_ns) for file in files]])
    return compute_short_digest(metadata)


def compute_short_digest(value: object) -> str:
    """Return the first eight hexadecimal digits of the SHA-256 of `repr(value)`."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]


def split_randomly(count: int, seed: int) -> Split:
    """Split `count` examples at random by `seed`, with a fifth of them in the test set."""
    order = random.Random(seed).sample(range(count), count)
    test_count = round(count * _TEST_FRACTION)
    return Split(order[test_count:], order[:test_count])


def split_by_combination(meanings: Sequence[Meaning], seed: int) -> Split:
    """Split `meanings` by `seed`, so that training has every tested concept but no tested combination.

    The test set has at most a fifth of the examples, and is empty if no combination can be held out.
    """
    rng, groups = random.Random(seed), defaultdict(list)
    for index, meaning in enumerate(meanings):
        groups[tuple(sorted(meaning.items()))].append(index)
    train_counts, test_indices = (
        Counter(concept for meaning in meanings for concept in {*meaning.values()}),
        list[int](),
    )
    # Drawn by episode, so that common combinations are tested as often as they occur.
    for index in rng.sample(range(len(meanings)), len(meanings)):
        group, concepts = groups[tuple(sorted(meanings[index].items()))], [*{*meanings[index].values()}]
        fits = len(test_indices) + len(group) <= round(len(meanings) * _TEST_FRACTION)
        if (
            index not in test_indices
            and fits
            and all(train_counts[concept] > len(group) for concept in concepts)
        ):
            test_indices += group
            train_counts.subtract(concepts * len(group))
    train_indices = sorted(set(range(len(meanings))) - set(test_indices))
    return Split(rng.sample(train_indices, len(train_indices)), test_indices)
