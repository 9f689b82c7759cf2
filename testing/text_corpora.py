"""Simulated (speech, meaning) pairs for the text translators' tests and benchmark."""

import random
from pathlib import Path

type Pair = tuple[list[str], list[str]]

NOUNS = {
    "BENTOO": "べ ん と お",
    "CHOKINBAKO": "ちょ き ん ば こ",
    "ERUMO": "え る も",
    "HAKO": "は こ",
    "KINGYO": "き ん ぎょ",
    "KOMONOIRE": "こ も の い れ",
    "KOPPU": "こ っ ぷ",
    "PENGIN": "ぺ ん ぎ ん",
    "PIKACHUU": "ぴ か ちゅ う",
    "TOTORO": "と と ろ",
}
# The paper's seven patterns.
PATTERNS = (
    ("{l} か ら {t} お は な し て", "{l} LND {t} TRJ HANASU"),
    ("{t} お ま わ し て", "{t} TRJ MAWASU"),
    ("{t} お も ち あ げ て", "{t} TRJ MOCHIAGERU"),
    ("{t} お {l} に ち か づ け て", "{t} TRJ {l} LND CHIKAZUKERU"),
    ("{t} お {l} か ら は な し て", "{t} TRJ {l} LND HANASU"),
    ("{t} お {l} に の せ て", "{t} TRJ {l} LND NOSERU"),
    ("{t} お {l} の う え お と び こ え さ せ て", "{t} TRJ {l} LND TOBIKOESASERU"),
)
# An invented language whose verb and landmark come first, while its meanings keep the paper's order.
REORDERED_PATTERNS = (
    ("ぐ る {t}", "{t} TRJ MAWASU"),
    ("あ ぷ ぷ {t}", "{t} TRJ MOCHIAGERU"),
    ("よ せ で {l} わ {t}", "{t} TRJ {l} LND CHIKAZUKERU"),
    ("ぽ い で {l} わ {t}", "{t} TRJ {l} LND HANASU"),
    ("ど す で {l} わ {t}", "{t} TRJ {l} LND NOSERU"),
)


def generate_command_pairs(
    count: int, seed: int, patterns: tuple[tuple[str, str], ...] = PATTERNS
) -> list[Pair]:
    """Return `count` random pairs of syllables and meaning tokens."""
    rng = random.Random(seed)
    pairs = []
    for _ in range(count):
        speech, meaning = rng.choice(patterns)
        trajector, landmark = rng.sample(list(NOUNS), 2)
        pairs.append(
            (
                speech.format(t=NOUNS[trajector], l=NOUNS[landmark]).split(),
                meaning.format(t=trajector, l=landmark).split(),
            )
        )
    return pairs


def add_recognition_errors(pairs: list[Pair], rate: float, seed: int) -> list[Pair]:
    """Corrupt each syllable with probability `rate`: a systematic confusion, or a random edit."""
    rng = random.Random(seed)
    syllables = sorted({syllable for speech, _ in pairs for syllable in speech})
    confusions = {syllable: rng.sample(syllables, 2) for syllable in syllables}

    def corrupt_syllable(syllable: str) -> list[str]:
        if rng.random() >= rate:
            return [syllable]
        random_syllable = rng.choice(syllables)
        return rng.choices(
            [[rng.choice(confusions[syllable])], [random_syllable], [], [syllable, random_syllable]],
            [5, 2, 2, 1],
        )[0]

    return [
        ([recognized for syllable in speech for recognized in corrupt_syllable(syllable)], meaning)
        for speech, meaning in pairs
    ]


def write_parallel_corpus(pairs: list[Pair], *paths: Path) -> list[list[str]]:
    """Write the two sides as line-aligned files, and return their lines."""
    sides = [[" ".join(line) for line in side] for side in zip(*pairs, strict=True)]
    for path, lines in zip(paths, sides, strict=True):
        path.write_text("\n".join(lines), "utf-8")
    return sides
