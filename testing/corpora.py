"""The recordings in ../shared/data as lesson rows, and random splits of them."""

import csv
import random
from collections import Counter
from pathlib import Path

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"
GRID_SLOTS = "command", "color", "preposition", "digit", "adverb"
EIGHT_WORDS = "up", "down", "left", "right", "go", "stop", "yes", "no"


def read_labels(corpus):
    """Return the rows of `labels.csv` in `corpus`, a path relative to `DATA_DIRECTORY`."""
    with (DATA_DIRECTORY / corpus / "labels.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def list_grid_rows():
    """Return a lesson row for each GRID sentence, labelled with `GRID_SLOTS`."""
    return [
        {"audio": DATA_DIRECTORY / "speech/grid" / row["file"]}
        | {f"slot.{slot}": row[slot] for slot in GRID_SLOTS}
        for row in read_labels("speech/grid")
    ]


def list_spoken_word_rows():
    """Return a lesson row for each Speech Commands clip of `EIGHT_WORDS`."""
    directory = DATA_DIRECTORY / "speech/speech-commands"
    return [
        {"audio": directory / row["file"], "speaker": row["speaker"], "slot.word": row["text"]}
        for row in read_labels("speech/speech-commands")
        if row["text"] in EIGHT_WORDS
    ]


def list_motion_rows(name):
    """Return a lesson row for each track file of the corpus `name`: "ecat-events" or "ecat-slide"."""
    up_axis = {"ecat-events": "y", "ecat-slide": "z"}[name]
    directory = DATA_DIRECTORY / "motion" / name
    return [
        {"tracks": directory / row["file"], "up": up_axis, "motion": row["motion"]}
        for row in read_labels(f"motion/{name}")
    ]


def list_eth80_rows():
    """Return a lesson row for each ETH-80 image, with its mask and object label."""
    directory = DATA_DIRECTORY / "vision/eth80"
    return [
        {"image": directory / row["image"], "mask": directory / row["mask"], "object": row["object"]}
        for row in read_labels("vision/eth80")
    ]


def list_osd_rows():
    """Return a lesson row for each OSD RGB-D frame. "truth" is its ground-truth mask."""
    directory = DATA_DIRECTORY / "vision/osd"
    return [
        {
            "image": directory / row["rgb"],
            "depth": directory / row["depth"],
            "camera": directory / "intrinsics.json",
            "truth": directory / row["mask"],
        }
        for row in read_labels("vision/osd")
    ]


def shuffle_copy(rows, seed):
    """Return a shuffled copy of `rows`."""
    return random.Random(seed).sample(rows, len(rows))


def split_per_class(rows, column, count, seed):
    """Return `count` random training rows for each value of `column`, and the remaining rows."""
    class_counts, training_rows, test_rows = Counter(), [], []
    for row in shuffle_copy(rows, seed):
        class_counts[row[column]] += 1
        (training_rows if class_counts[row[column]] <= count else test_rows).append(row)
    return training_rows, test_rows


def write_lesson(directory, rows):
    """Write `rows`, which are dicts of cells, to `directory`/lesson.csv, and return `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "lesson.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(column for row in rows for column in row))
        writer.writeheader()
        writer.writerows(rows)
    return directory
