"""A trained network, and the beam search over its outputs."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched
from typing import Self

import numpy as np
import torch

from showsay_translator.text.corpus import END, START, Arrays, Ranking, Sentence, Vocabulary, named, section
from showsay_translator.text.neural.network import PADDING, EncoderOutput, Seq2SeqNetwork, pad_sentences

MIN_BEAM_SIZE = 4
MAX_BATCH_HYPOTHESES = 512  # partial translations advanced together


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Run torch on one thread: the matrices are small, and results would depend on the core count."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


@dataclass(frozen=True)
class NeuralModel:
    """Implements `corpus.Engine` with an encoder-decoder network."""

    network: Seq2SeqNetwork
    max_length: int  # of an output
    curve: list[tuple[float, float]] = field(default_factory=list)  # epochs of training, and held-out loss

    def rank(self, sources: Sequence[Sentence], nbest: int) -> list[Ranking]:
        beam_size = max(nbest, MIN_BEAM_SIZE)
        with limit_to_one_thread(), torch.inference_mode():
            batches = batched(sources, max(1, MAX_BATCH_HYPOTHESES // beam_size), strict=False)
            return [
                ranking[:nbest] for batch in batches for ranking in self._run_beam_search(batch, beam_size)
            ]

    def _run_beam_search(self, sources: Sequence[Sentence], beam_size: int) -> list[Ranking]:
        """Return each source's n-best list. A finished output stays in the beam, padded at no cost."""
        batch_size = len(sources)
        memory = EncoderOutput(
            *(part.repeat_interleave(beam_size, 0) for part in self.network.encode(pad_sentences(sources)))
        )
        scores = torch.full((batch_size, beam_size), -math.inf)
        scores[:, 0] = 0
        outputs = torch.full((batch_size * beam_size, 1), START)
        finished = torch.zeros(batch_size * beam_size, dtype=torch.bool)
        state = None
        for length in range(self.max_length + 1):
            logits, state = self.network.decode(outputs[:, -1:], memory, state)
            log_probabilities = logits[:, 0].log_softmax(1)
            log_probabilities[:, :END] = -math.inf
            if length == self.max_length:
                log_probabilities[:, END + 1 :] = -math.inf
            log_probabilities[finished] = -math.inf
            log_probabilities[finished, PADDING] = 0
            scores, choices = (scores.view(-1, 1) + log_probabilities).view(batch_size, -1).topk(beam_size)
            rows = (
                choices // log_probabilities.shape[1] + beam_size * torch.arange(batch_size)[:, None]
            ).view(-1)
            tokens = (choices % log_probabilities.shape[1]).view(-1)
            outputs = torch.cat([outputs[rows], tokens[:, None]], 1)
            state = state[0][:, rows], state[1][:, rows]
            finished = (tokens <= END) | scores.view(-1).isinf()
            if finished.all():
                break
        return [
            [
                (tuple(token for token in output if token > END), score)
                for output, score in zip(beam_outputs, totals, strict=True)
                if score > -math.inf
            ]
            for beam_outputs, totals in zip(
                outputs.view(batch_size, beam_size, -1).tolist(), scores.tolist(), strict=True
            )
        ]

    def export(self, source: Vocabulary, target: Vocabulary) -> dict[str, str]:
        points = "".join(f"{epochs:.2f},{loss:.5f}\n" for epochs, loss in self.curve)
        return {"training.csv": f"epochs,held_out_loss\n{points}"}

    def arrays(self) -> Arrays:
        network = self.network
        sizes = network.source_embedding.num_embeddings, network.target_embedding.num_embeddings
        weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        settings = np.array([*sizes, network.attention, self.max_length])
        return {"settings": settings, "curve": np.array(self.curve)} | named("weights", weights)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        source_size, target_size, attention, max_length = arrays["settings"].tolist()
        network = Seq2SeqNetwork(source_size, target_size, bool(attention))
        network.load_state_dict(
            {name: torch.tensor(array) for name, array in section(arrays, "weights").items()}
        )
        return cls(network, max_length, list(map(tuple, arrays["curve"].tolist())))
