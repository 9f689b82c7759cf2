import csv
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from showsay.arrays import pack_arrays
from showsay.defaults import TEXT_ENGINES
from showsay.errors import BadInputError
from showsay_translator.text.engines import MAX_TOKENS, Hypothesis, load, train
from testing.text_corpora import REORDERED_PATTERNS, add_recognition_errors, generate_command_pairs

for_each_engine = pytest.mark.parametrize("engine", TEXT_ENGINES)
for_statistical_engines = pytest.mark.parametrize("engine", ["phrase", "hiero"])

COMMANDS = generate_command_pairs(500, seed=0)
SOURCE, EXPECTED_TARGET = "ぺ ん ぎ ん お は こ に の せ て", "PENGIN TRJ HAKO LND NOSERU"


@cache
def get_trained_model(engine):
    return train(engine, add_recognition_errors(COMMANDS, 0.05, seed=0)[:400])


def compute_exact_match(model, pairs):
    hypotheses = model.translate([source for source, _ in pairs])
    return sum(
        list(ranking[0].tokens) == target for ranking, (_, target) in zip(hypotheses, pairs, strict=True)
    ) / len(pairs)


def reverse_pairs(pairs):
    return [(second, first) for first, second in pairs]


@for_each_engine
def test_translation_tolerates_recognition_errors(engine):
    assert compute_exact_match(get_trained_model(engine), COMMANDS[400:]) >= 0.99
    assert (
        compute_exact_match(get_trained_model(engine), add_recognition_errors(COMMANDS, 0.05, seed=0)[400:])
        >= 0.9
    )


@pytest.mark.parametrize("engine", ["phrase", "hiero", "attention"])
def test_clean_targets_are_learned_from_noisy_targets(engine):
    model = train(engine, reverse_pairs(add_recognition_errors(COMMANDS, 0.1, seed=0)[:400]))
    assert compute_exact_match(model, reverse_pairs(COMMANDS[400:])) >= 0.8


@for_statistical_engines
def test_reordering_generalizes_to_unseen_combinations(engine):
    two_object_patterns = REORDERED_PATTERNS[2:]
    pairs = generate_command_pairs(300, seed=1, patterns=two_object_patterns)
    training_pairs = [pair for pair in pairs[:250] if pair not in pairs[250:]]
    assert compute_exact_match(train(engine, training_pairs), pairs[250:]) >= 0.9


@for_statistical_engines
def test_grids_real_sentences_are_learned(engine, data):
    roles = ("command", "color", "preposition", "letter", "digit", "adverb")
    with (data / "speech" / "grid" / "labels.csv").open() as file:
        pairs = [
            (row["text"].split(), [f"{role}={row[role]}" for role in roles]) for row in csv.DictReader(file)
        ]
    training_pairs = [pair for index, pair in enumerate(pairs) if index % 5]
    assert compute_exact_match(train(engine, training_pairs), pairs[::5]) >= 0.97


@for_each_engine
def test_nbest_list_is_distinct_sorted_and_sums_to_at_most_one(engine):
    [hypotheses] = get_trained_model(engine).translate([SOURCE.split()], nbest=6)
    assert " ".join(hypotheses[0].tokens) == EXPECTED_TARGET
    assert 1 < len({hypothesis.tokens for hypothesis in hypotheses}) == len(hypotheses) <= 6
    for values in (
        [hypothesis.score for hypothesis in hypotheses],
        [hypothesis.probability for hypothesis in hypotheses],
    ):
        assert values == sorted(values, reverse=True)
    assert 0.8 < hypotheses[0].probability <= sum(hypothesis.probability for hypothesis in hypotheses) <= 1


@for_each_engine
def test_out_of_domain_sentence_has_low_probability(engine):
    [[hypothesis]] = get_trained_model(engine).translate([SOURCE.split()[::-1]])
    assert hypothesis.probability < 0.05


@for_each_engine
def test_empty_and_unknown_sentences_keep_their_positions(engine):
    empty, unknown, mixed = get_trained_model(engine).translate([[], ["?"], ["?", *SOURCE.split()]])
    assert (empty, unknown) == ([Hypothesis((), 0, 1)], [Hypothesis((), 0, 0)])
    assert " ".join(mixed[0].tokens) == EXPECTED_TARGET
    assert get_trained_model(engine).translate([]) == []


@for_each_engine
def test_the_longest_sentence_is_translated_and_a_longer_one_refused(engine):
    longest_sentence = (SOURCE.split() * MAX_TOKENS)[:MAX_TOKENS]
    assert get_trained_model(engine).translate([longest_sentence], nbest=3)[0]
    with pytest.raises(BadInputError, match="sentence 2 has 201 tokens"):
        get_trained_model(engine).translate([[], [*longest_sentence, "て"]])


@for_each_engine
def test_serialized_model_gives_same_outputs_across_threads(engine):
    model, sentences = load(get_trained_model(engine).to_bytes()), [speech for speech, _ in COMMANDS[400:410]]
    with ThreadPoolExecutor(2) as pool:
        hypotheses = list(pool.map(model.translate, [sentences] * 2, [3] * 2))
    assert hypotheses == [get_trained_model(engine).translate(sentences, 3)] * 2


@for_each_engine
def test_one_pair_is_enough_even_of_tokens_that_look_like_markup(engine):
    source, target = ["<s>", "|||", "[X]"], ["</s>", "<unk>", "a b", "[X]"]
    fractions = []
    model = train(engine, [([], ["left out"]), (source, target)], progress=fractions.append)
    assert compute_exact_match(model, [(source, target)]) == 1
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


@pytest.mark.parametrize("engine", ["hiero", "attention"])
def test_a_seed_gives_the_same_model_while_another_trains(engine):
    pairs = [([str(number % 4), str(number % 3)], [str(number % 3), str(number % 4)]) for number in range(20)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: train(engine, pairs, seed=3).to_bytes(), range(2))
    assert first == second


def test_statistical_models_need_no_torch_and_ignore_hash_order():
    code = (
        "import hashlib, sys\n"
        "from showsay_translator.text.engines import train\n"
        "pairs = [(list(str(n)), list(str(n)[::-1])) for n in range(100, 400, 7)]\n"
        "print([hashlib.sha256(train(e, pairs).to_bytes()).digest() for e in ('phrase', 'hiero')])\n"
        "assert 'torch' not in sys.modules"
    )
    digests = {
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(digests) == 1


@for_each_engine
def test_progress_can_cancel_training(engine):
    def cancel(fraction):
        if fraction > 0.05:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(engine, COMMANDS[:30], progress=cancel)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: train("moses", COMMANDS), "no text engine called 'moses'"),
        (lambda: train("phrase", [(["a"], [])]), "tokens on both sides"),
        (lambda: train("phrase", COMMANDS, seed=-1), "seed is -1"),
        (lambda: train("lstm", [(["a"], ["b"]), (["a"], ["b"] * 201)]), "pair 2 has 201 tokens"),
        (lambda: get_trained_model("phrase").translate([["a"]], nbest=0), "between 1 and 100"),
        (lambda: load(b"not a model"), "not a text translator"),
        (lambda: load(pack_arrays({}, {"format": 0})), "of this version"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(BadInputError, match=message):
        call()


def test_a_network_exports_its_falling_held_out_loss():
    header, *points = get_trained_model("lstm").export()["training.csv"].splitlines()
    losses = [float(point.split(",")[1]) for point in points]
    assert header == "epochs,held_out_loss"
    assert losses[-1] < losses[0] / 2


def test_exported_tables_have_mosess_fields_whatever_the_tokens():
    files = train("phrase", [(["|||", "a b"], ["<s>", "[X]"])]).export()
    assert sorted(files) == ["lm.arpa", "phrase-table", "reordering-table", "weights.txt"]
    for name, field_count in (("phrase-table", 4), ("reordering-table", 6)):
        rows = [line.split(" ||| ") for line in files[name].splitlines()]
        assert ["&#124;&#124;&#124; a&#32;b", "&lt;s&gt; &#91;X&#93;"] in [row[:2] for row in rows]
        assert all(len(row) == 3 and len(row[2].split()) == field_count for row in rows)


def test_exported_rules_link_their_gaps():
    rows = [line.split(" ||| ") for line in get_trained_model("hiero").export()["rule-table"].splitlines()]
    gapped = [row for row in rows if row[0].count("[X][X]") == 2]
    assert gapped
    for source, target, _, links in gapped:
        for i, j in (map(int, link.split("-")) for link in links.split()):
            assert source.split()[i] == target.split()[j] == "[X][X]"


def test_the_exported_language_model_sums_to_one_by_arpas_rules():
    rows = [
        line.split("\t")
        for line in get_trained_model("phrase").export()["lm.arpa"].splitlines()
        if "\t" in line
    ]
    entries = {tuple(row[1].split()): (float(row[0]), float(row[2]) if row[2:] else 0) for row in rows}

    def compute_log10_probability(ngram):
        return (
            entries[ngram][0]
            if ngram in entries
            else entries.get(ngram[:-1], (0, 0))[1] + compute_log10_probability(ngram[1:])
        )

    history = ("<s>", "PENGIN", "TRJ", "HAKO")
    total = math.fsum(
        10 ** compute_log10_probability(history + ngram) for ngram in entries if len(ngram) == 1
    )
    assert total == pytest.approx(1, abs=1e-4)
