import csv
import json
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from showsay.defaults import SPEECH_ENCODER
from showsay.domain.meaning import LANDMARK, MOTION, TRAJECTOR, Reading
from showsay.domain.speech_features import SpeechFeatures
from showsay.errors import BadInputError
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.simulation.language import generate_sentence
from showsay.simulation.scenario import sample_meaning
from showsay.simulation.speech_synthesis import synthesize_utterance
from showsay_speech.encoding.utterance_encoder import load_utterance_encoder
from showsay_translator.grounded.decoding.utterance_decoder import decode_readings, decode_utterance
from showsay_translator.grounded.model import GroundedModel
from showsay_translator.grounded.training.incremental_update import update_model
from showsay_translator.grounded.training.pipeline import train_grounded_model
from showsay_translator.grounded.training.utterance import Utterance

SLOTS = ("command", "color", "preposition", "digit", "adverb")
WORDS = ("up", "down", "left", "right", "go", "stop", "yes", "no")
encoder = cache(load_utterance_encoder)


def train_model(*arguments, **options):
    return train_grounded_model(*arguments, **options).model


@dataclass
class Clip:
    samples: np.ndarray
    meaning: dict
    row: dict | None = None

    def encode_features(self, source=SPEECH_ENCODER):
        return encoder(source).encode_utterance(self.samples)

    def build_utterance(self, source=SPEECH_ENCODER):
        return Utterance(
            encoder(source).encode_utterance(self.samples, augment=True), [Reading(self.meaning, 1)]
        )


def sample_clips(directory, count, meaning=lambda row: {}, predicate=lambda row: True):
    with (directory / "labels.csv").open(encoding="utf-8") as file:
        rows = list(filter(predicate, csv.DictReader(file)))
    selected_rows = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))[:count]]
    return [Clip(read_audio(directory / row["file"]), meaning(row), row) for row in selected_rows]


def decode_best(model, clip, source=SPEECH_ENCODER):
    return next(iter(decode_readings(model, clip.encode_features(source))), Reading({}, 0))


def compute_accuracy(model, clips, source=SPEECH_ENCODER):
    return np.mean([decode_best(model, clip, source).meaning == clip.meaning for clip in clips])


def synthesize_clip(meaning, rng, text=None):
    return Clip(synthesize_utterance(text or generate_sentence(meaning, "ja", rng)[0], "ja", rng), meaning)


@pytest.fixture(scope="module")
def grid(data):
    return sample_clips(data / "speech/grid", 160, lambda row: {slot: row[slot] for slot in SLOTS})


@pytest.fixture(scope="module")
def lesson(grid):
    return [clip.build_utterance() for clip in grid[:80]]


@pytest.fixture(scope="module")
def held_out_clips(grid):
    return grid[80:]


@pytest.fixture(scope="module")
def model(lesson):
    return train_model(lesson)


@pytest.fixture(scope="module")
def japanese_model():
    """Trained with Totoro only as a landmark."""
    rng = np.random.default_rng(0)
    meanings = [meaning for _ in range(80) if (meaning := sample_meaning(rng))[TRAJECTOR] != "totoro"]
    return train_model([synthesize_clip(meaning, rng).build_utterance() for meaning in meanings])


def test_real_sentences_are_learned_from_slot_labels_with_few_confident_errors(model, held_out_clips):
    answers = [(decode_best(model, clip), clip.meaning) for clip in held_out_clips]
    confident_results = [
        answer.meaning == expected for answer, expected in answers if answer.probability >= 0.9
    ]
    assert np.mean([answer.meaning == expected for answer, expected in answers]) >= 0.88
    assert len(confident_results) > len(answers) / 2
    assert confident_results.count(False) <= 2  # at the 2 % goal, a third of such samples have two or more


def test_readings_are_distinct_sorted_and_sum_to_at_most_one(model, held_out_clips):
    readings = decode_readings(model, held_out_clips[0].encode_features())
    probabilities = [reading.probability for reading in readings]
    assert len({frozenset(reading.meaning.items()) for reading in readings}) == len(readings) > 1
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) <= 1


def test_word_times_match_corpus_alignment(model, held_out_clips):
    covers_midpoint = []
    for clip in held_out_clips[:20]:
        times = dict(zip(clip.row["text"].split(), clip.row["boundaries"].split(), strict=True))
        for word in decode_utterance(model, clip.encode_features()).words:
            start_s, end_s = map(float, times.get(word.concept, "0-0").split("-"))
            covers_midpoint.append(word.start_s < (start_s + end_s) / 2 < word.end_s)
    assert np.mean(covers_midpoint) > 0.85


def test_out_of_domain_speech_and_noise_are_rejected(model, data):
    corpora = ("fsdd", "ja-words", "ja-common-voice", "coffee-commands")
    clips = [clip for directory in corpora for clip in sample_clips(data / "speech" / directory, 10)]
    knocks = np.random.default_rng(0).standard_normal(2 * RATE_HZ) * (np.arange(2 * RATE_HZ) % 6000 < 900)
    assert not decode_readings(model, Clip(knocks, {}).encode_features())
    assert not decode_readings(model, Clip(np.zeros(RATE_HZ), {}).encode_features())
    probabilities = np.array([decode_best(model, clip).probability for clip in clips])
    assert probabilities.max() < 0.9
    assert np.mean(probabilities == 0) > 0.85


def test_five_clips_per_word_generalize_to_other_speakers(data):
    clips = sample_clips(data / "speech/speech-commands", 400, lambda row: {"word": row["text"]})
    by_word = [[clip for clip in clips if clip.row["text"] == word] for word in WORDS]
    training_clips = [clip for word_clips in by_word for clip in word_clips[:5]]
    speakers = {clip.row["speaker"] for clip in training_clips}
    others = [
        clip for word_clips in by_word for clip in word_clips[5:25] if clip.row["speaker"] not in speakers
    ]
    assert compute_accuracy(train_model([clip.build_utterance() for clip in training_clips]), others) >= 0.88


def test_unspoken_role_stays_unfilled(data):
    roles = ("size", "roast", "numberOfShots")
    orders = sample_clips(
        data / "speech/coffee-commands",
        80,
        lambda row: {role: name for role, name in json.loads(row["slots"]).items() if role in roles},
    )
    model = train_model([clip.build_utterance() for clip in orders[:60]])
    partial = [clip for clip in orders[60:] if 0 < len(clip.meaning) < len(roles)]
    assert compute_accuracy(model, partial) >= 0.75


@pytest.mark.thorough
def test_training_resolves_uncertain_readings(lesson, held_out_clips):
    rng = np.random.default_rng(0)
    digits = {utterance.readings[0].meaning["digit"] for utterance in lesson}

    def add_wrong_readings(meaning):
        wrong = rng.choice(sorted(digits - {meaning["digit"]}), 2, replace=False).tolist()
        return [Reading(meaning | {"digit": digit}, 1 / 3) for digit in [*wrong, meaning["digit"]]]

    model = train_model(
        [replace(item, readings=add_wrong_readings(item.readings[0].meaning)) for item in lesson]
    )
    assert compute_accuracy(model, held_out_clips) >= 0.85


@pytest.mark.thorough
def test_open_role_differs_from_unfilled_role(lesson, held_out_clips):
    def open_color_role(utterance):
        meaning = {role: name for role, name in utterance.readings[0].meaning.items() if role != "color"}
        return replace(utterance, readings=[Reading(meaning, 1, frozenset({"color"}))])

    assert (
        compute_accuracy(
            train_model(lesson[:20] + [open_color_role(item) for item in lesson[20:]]), held_out_clips
        )
        >= 0.85
    )


def test_word_trained_as_landmark_is_recognized_as_trajector(japanese_model):
    rng = np.random.default_rng(1)
    meanings = [
        {TRAJECTOR: "totoro", MOTION: "up"},
        {TRAJECTOR: "totoro", MOTION: "onto", LANDMARK: "cup"},
        {TRAJECTOR: "totoro", MOTION: "over", LANDMARK: "elmo"},
    ]
    assert compute_accuracy(japanese_model, [synthesize_clip(meaning, rng) for meaning in meanings]) == 1


@pytest.mark.parametrize("text", ["エルモをコップからはなして", "コップからエルモをはなして"])
def test_particles_determine_roles_in_either_order(japanese_model, text):
    clip = synthesize_clip(
        {TRAJECTOR: "elmo", MOTION: "away", LANDMARK: "cup"}, np.random.default_rng(1), text
    )
    assert decode_best(japanese_model, clip).meaning == clip.meaning


def test_out_of_vocabulary_object_has_low_confidence(japanese_model):
    clip = synthesize_clip({}, np.random.default_rng(1), "バナナをコップにのせて")
    assert decode_best(japanese_model, clip).probability < 0.9


@pytest.mark.parametrize(
    "text",
    [
        "エルモをコップにのせないで",
        "エルモをコップにのせた",
        "エルモをもちあげてもいい?",
        "けっしてハコをまわしてはだめ",
        "ハコをもちあげてエルモをコップにのせて",
    ],
)
def test_negation_question_statement_or_second_command_is_not_understood(japanese_model, text):
    assert decode_best(japanese_model, synthesize_clip({}, np.random.default_rng(2), text)).probability < 0.9


def test_filler_causes_a_question_until_it_is_confirmed(japanese_model):
    rng = np.random.default_rng(3)
    meanings = [sample_meaning(rng) for _ in range(12)]
    clips = [
        synthesize_clip(meaning, rng, generate_sentence(meaning, "ja", rng)[0] + "ください")
        for meaning in meanings
    ]
    before = [decode_utterance(japanese_model, clip.encode_features()) for clip in clips[6:]]
    updated = update_model(japanese_model, [clip.build_utterance() for clip in clips[:6]], "new").model
    assert all(decoded.readings and decoded.has_untaught_speech for decoded in before)
    assert sum(decode_best(updated, clip).probability >= 0.9 for clip in clips[6:]) >= 5


@pytest.mark.thorough
def test_mfcc_features_learn_without_pretraining(grid):
    assert (
        compute_accuracy(train_model([clip.build_utterance("mfcc") for clip in grid[:80]]), grid[80:], "mfcc")
        >= 0.5
    )


def test_one_utterance_is_recognized_with_low_confidence(grid, lesson):
    answer = decode_best(train_model(lesson[:1]), grid[0])
    assert answer.meaning == grid[0].meaning
    assert answer.probability < 0.9


def test_taught_recording_has_no_untaught_speech(grid):
    model = train_model([clip.build_utterance("mfcc") for clip in grid[:30]])
    assert not any(
        decode_utterance(model, clip.encode_features("mfcc")).has_untaught_speech for clip in grid[:5]
    )


def test_serialized_model_gives_same_readings(model, held_out_clips):
    restored = GroundedModel.from_bytes(model.to_bytes())
    assert restored.concepts_by_role == model.concepts_by_role
    assert restored.concepts_by_role["color"] == ["blue", "green", "red", "white"]
    assert decode_readings(restored, held_out_clips[0].encode_features()) == decode_readings(
        model, held_out_clips[0].encode_features()
    )


def test_training_is_deterministic_and_ignores_silent_utterances(lesson):
    silence = Clip(np.zeros(RATE_HZ), {"color": "black"}).build_utterance()
    assert (
        train_model(lesson[:8], seed=3).to_bytes() == train_model([silence, *lesson[:8]], seed=3).to_bytes()
    )


def test_training_on_only_silence_is_rejected():
    silence = Clip(np.zeros(RATE_HZ), {"color": "black"}).build_utterance()
    with pytest.raises(BadInputError, match="no word to learn"):
        train_model([silence])


def test_progress_increases_to_one(lesson):
    fractions = []
    train_model(lesson[:4], on_progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_progress_callback_can_cancel_training(lesson):
    def cancel(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train_model(lesson[:4], on_progress=cancel)


def test_features_of_another_encoder_are_rejected(model, grid, lesson):
    with pytest.raises(BadInputError, match="different encoders"):
        decode_readings(model, grid[0].encode_features("mfcc"))
    with pytest.raises(BadInputError, match="different encoders"):
        train_model([lesson[0], grid[1].build_utterance("mfcc")])


meanings = st.dictionaries(st.sampled_from([TRAJECTOR, LANDMARK, MOTION]), st.sampled_from("abc"), min_size=1)
readings = st.builds(Reading, meanings, st.floats(1e-6, 1), st.frozensets(st.just(LANDMARK)))


@given(
    st.lists(
        st.tuples(st.integers(3, 50), st.lists(readings, min_size=1, max_size=3)), min_size=1, max_size=5
    )
)
def test_arbitrary_small_lesson_gives_valid_probabilities_of_known_concepts(episodes):
    rng = np.random.default_rng(0)

    def generate_noise(frames):
        return SpeechFeatures(rng.normal(size=(1, frames, 12)), rng.uniform(-30, 0, frames), 0.04, 0)

    utterances = [Utterance(generate_noise(frames), options) for frames, options in episodes]
    model = train_model(utterances)
    for features in (utterances[0].features, generate_noise(1)):
        answers = decode_readings(model, features)
        assert 0 <= sum(answer.probability for answer in answers) <= 1
        assert all(
            name in model.concepts_by_role[role] for item in answers for role, name in item.meaning.items()
        )
