"""Train a network until held-out pairs stop improving, then finish on all the pairs."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from showsay.inference.device import has_gpu
from showsay_translator.text.corpus import (
    END,
    START,
    Pair,
    Progress,
    Trial,
    hold_out,
    length_ratio,
)
from showsay_translator.text.neural.augmentation import add_recognition_errors, generate_recombined_pairs
from showsay_translator.text.neural.model import MIN_BEAM_SIZE, NeuralModel, limit_to_one_thread
from showsay_translator.text.neural.network import (
    PADDING,
    Dropout,
    Seq2SeqNetwork,
    pad_sentences,
    skip_dropout,
)
from showsay_translator.text.neural.soap_optimizer import SoapOptimizer
from showsay_translator.text.word_alignment import align_corpus


@dataclass(frozen=True)
class NeuralTrainingConfig:
    """Tuned on simulated Japanese with and without recognition errors, in both directions."""

    batch_size: int = 24
    learning_rate: float = 0.008
    dropout: float = 0.05
    warmup_steps: int = 5
    max_steps: int = 256  # for up to `reference_pair_count` pairs; larger corpora get proportionally more
    reference_pair_count: int = 400
    validation_count: int = 16  # of the held-out loss, if training runs to the end
    early_stopping_checks: int = 3  # consecutive validations without improvement
    min_improvement: float = 0.002  # nats a token
    target_loss: float = 0.005  # nats a token
    ema_rate: float = 0.15  # the averaged weights have a loss stable enough for early stopping
    validation_pair_count: int = 128
    decay_fraction: float = 0.5  # steps with a falling rate, for each step before them
    recognition_error_rate: float = 0.15
    max_length_ratio: int = 2  # outputs may be this many times the longest target


CONFIG = NeuralTrainingConfig()


load = NeuralModel.from_arrays


def train(
    engine: str,
    pairs: Sequence[Pair],
    source_size: int,
    target_size: int,
    rng: np.random.Generator,
    progress: Progress,
    observe: Callable[[NeuralModel], None] = lambda _: None,
) -> tuple[NeuralModel, list[Trial]]:
    """Implement `corpus.Family.train`. `observe` is called with the model after every step."""
    aligned = list(zip(pairs, align_corpus(pairs, lambda _: progress(0.0)), strict=True))
    training_indices, held_out_indices = hold_out(pairs, rng)
    held_out = [pairs[index] for index in held_out_indices]
    max_length = CONFIG.max_length_ratio * max(len(target) for _, target in pairs)
    # Only a source that is longer than its target is redundant enough to tolerate errors.
    error_rate = CONFIG.recognition_error_rate * max(0, 1 - 1 / length_ratio(pairs))
    validation_interval = math.ceil(
        CONFIG.max_steps * max(1, len(pairs) / CONFIG.reference_pair_count) / CONFIG.validation_count
    )
    max_total_steps = CONFIG.validation_count * validation_interval * (1 + CONFIG.decay_fraction)

    def add_noise(clean_pairs: Iterable[Pair]) -> Iterator[Pair]:
        return (
            (add_recognition_errors(source, error_rate, source_size, rng), target)
            for source, target in clean_pairs
        )

    network = Seq2SeqNetwork(source_size, target_size, engine == "attention")
    network.initialize_weights(torch.Generator().manual_seed(int(rng.integers(2**63))))
    with torch.device("cuda") if has_gpu() else limit_to_one_thread():
        trainer = _Trainer(network, rng)
        model = NeuralModel(trainer.ema_network, max_length)
        validation_pairs = list(
            islice(
                add_noise(cycle(held_out or pairs)),
                CONFIG.validation_pair_count if error_rate else len(held_out or pairs),
            )
        )
        stream = add_noise(generate_recombined_pairs([aligned[index] for index in training_indices], rng))
        best_loss, stale_checks, steps = math.inf, 0, 0
        while (
            best_loss > CONFIG.target_loss
            and stale_checks < CONFIG.early_stopping_checks
            and steps < CONFIG.validation_count * validation_interval
        ):
            for _ in range(validation_interval):
                steps += 1
                trainer.step(stream, min(1, steps / CONFIG.warmup_steps))
                observe(model)
                progress(steps / max_total_steps)
            with torch.no_grad():
                loss = float(
                    _compute_loss(
                        trainer.ema_network, validation_pairs[: CONFIG.validation_pair_count], skip_dropout
                    )
                )
            model.curve.append((steps * CONFIG.batch_size / len(training_indices), loss))
            if loss < best_loss - CONFIG.min_improvement:
                best_loss, stale_checks = loss, 0
            else:
                stale_checks += 1
        rankings = model.rank([source for source, _ in held_out], MIN_BEAM_SIZE)
        stream = add_noise(generate_recombined_pairs(aligned, rng))
        decay_steps = math.ceil(CONFIG.decay_fraction * steps)
        for decay_step in range(decay_steps):
            trainer.step(stream, 1 - decay_step / decay_steps)
            observe(model)
            progress((steps + (max_total_steps - steps) * decay_step / decay_steps) / max_total_steps)
    model.network.cpu()
    return model, [(ranking, target) for ranking, (_, target) in zip(rankings, held_out, strict=True)]


class _Trainer:
    def __init__(self, network: Seq2SeqNetwork, rng: np.random.Generator) -> None:
        device = torch.get_default_device()
        self.ema_network, self.network, self.rng = copy.deepcopy(network).to(device), network.to(device), rng
        self.weights, self.ema_weights = list(network.parameters()), list(self.ema_network.parameters())
        self.optimizers = [
            SoapOptimizer(weights, rotated=weights.ndim == 2 and "embedding" not in name)
            for name, weights in network.named_parameters()
        ]

    def step(self, stream: Iterator[Pair], rate_factor: float) -> None:
        loss = _compute_loss(self.network, list(islice(stream, CONFIG.batch_size)), self._apply_dropout)
        gradients = torch.autograd.grad(loss, self.weights)
        with torch.no_grad():
            for optimizer, gradient, average in zip(
                self.optimizers, gradients, self.ema_weights, strict=True
            ):
                optimizer.step(gradient, CONFIG.learning_rate * rate_factor)
                average.lerp_(optimizer.weights, CONFIG.ema_rate)

    def _apply_dropout(self, values: Tensor) -> Tensor:
        """Apply dropout with `rng`. Torch's dropout uses the global generator, which threads share."""
        keep = self.rng.random(tuple(values.shape), np.float32) >= CONFIG.dropout
        return values * torch.as_tensor(keep * np.float32(1 / (1 - CONFIG.dropout)))


def _compute_loss(network: Seq2SeqNetwork, pairs: Sequence[Pair], dropout: Dropout) -> Tensor:
    targets = pad_sentences([(START, *target, END) for _, target in pairs])
    memory = network.encode(pad_sentences([source for source, _ in pairs]), dropout)
    logits, _ = network.decode(targets[:, :-1], memory, dropout=dropout)
    return cross_entropy(logits.flatten(0, 1), targets[:, 1:].flatten(), ignore_index=PADDING)
