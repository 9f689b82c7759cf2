"""An LSTM encoder and decoder, with or without attention."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from showsay_translator.text.corpus import UNKNOWN, Sentence

EMBEDDING_SIZE = 32
HIDDEN_SIZE = 96  # of the decoder; each direction of the encoder has half
WINDOW_SIZE = 3  # tokens that the encoder reads at each step, which lets it find words in syllables sooner
PADDING = UNKNOWN  # free, since unknown tokens never reach an engine

type Dropout = Callable[[Tensor], Tensor]
type State = tuple[Tensor, Tensor]  # the decoder's output and cell, each (1, B, H)


class EncoderOutput(NamedTuple):
    states: Tensor  # (B, S, H)
    padding: Tensor  # (B, S): 0 at tokens, minus infinity after them
    summary: Tensor  # (B, H)


def pad_sentences(sentences: Sequence[Sentence]) -> Tensor:
    """Return `sentences` as a (B, max length) tensor, padded on the right."""
    width = max(map(len, sentences))
    return torch.tensor([(*sentence, *(PADDING,) * (width - len(sentence))) for sentence in sentences])


def skip_dropout(values: Tensor) -> Tensor:
    """Return `values` unchanged: the `Dropout` of inference."""
    return values


class Seq2SeqNetwork(nn.Module):
    """Without attention, the decoder sees only the summary: one vector for the whole source."""

    def __init__(self, source_size: int, target_size: int, attention: bool) -> None:
        super().__init__()
        self.attention = attention
        self.source_embedding = nn.Embedding(source_size, EMBEDDING_SIZE)
        self.target_embedding = nn.Embedding(target_size, EMBEDDING_SIZE)
        self.window = nn.Linear(WINDOW_SIZE * EMBEDDING_SIZE, HIDDEN_SIZE // 2)
        # Two LSTMs, because a bidirectional one needs packed input, which misses torch's fused CPU kernel.
        self.rightward = nn.LSTM(HIDDEN_SIZE // 2, HIDDEN_SIZE // 2, batch_first=True)
        self.leftward = nn.LSTM(HIDDEN_SIZE // 2, HIDDEN_SIZE // 2, batch_first=True)
        self.decoder = nn.LSTM(EMBEDDING_SIZE + HIDDEN_SIZE, HIDDEN_SIZE, batch_first=True)
        self.combine = nn.Linear(2 * HIDDEN_SIZE, HIDDEN_SIZE)
        self.output = nn.Linear(HIDDEN_SIZE, target_size)

    def initialize_weights(self, generator: torch.Generator) -> None:
        """Redraw the weights from `generator`, so that they do not depend on torch's global one."""
        for name, weights in self.named_parameters():
            if weights.ndim == 1:
                nn.init.zeros_(weights)
            else:
                std = 1.0 if "embedding" in name else 1 / math.sqrt(weights.shape[1])
                nn.init.normal_(weights, std=std, generator=generator)

    def encode(self, sources: Tensor, dropout: Dropout = skip_dropout) -> EncoderOutput:
        """Encode the (B, S) padded `sources`, with `dropout` on the summary."""
        is_token = sources != PADDING
        windows = nn.functional.pad(sources, (WINDOW_SIZE // 2,) * 2, value=PADDING).unfold(1, WINDOW_SIZE, 1)
        inputs = self.window(self.source_embedding(windows).flatten(2)).relu()
        # Reverses each sentence and leaves its padding at the end.
        reversal_indices = (
            is_token.sum(1, keepdim=True) - 1 - torch.arange(sources.shape[1])
        ) % sources.shape[1]
        reversal_indices = reversal_indices[..., None].expand_as(inputs)
        rightward, _ = self.rightward(inputs)
        leftward, _ = self.leftward(inputs.gather(1, reversal_indices))
        states = torch.cat([rightward, leftward.gather(1, reversal_indices)], 2)
        padding = torch.where(is_token, 0.0, -math.inf)
        # The maximum gives every token a short path to the loss; the last states learn far more slowly.
        summary = (states + padding[..., None]).max(1).values
        return EncoderOutput(states, padding, dropout(summary))

    def decode(
        self,
        previous: Tensor,
        memory: EncoderOutput,
        state: State | None = None,
        dropout: Dropout = skip_dropout,
    ) -> tuple[Tensor, State]:
        """Return (B, T, V) logits of the tokens after the (B, T) `previous` ones, and the next state."""
        context = memory.summary[:, None].expand(-1, previous.shape[1], -1)
        outputs, next_state = self.decoder(
            torch.cat([dropout(self.target_embedding(previous)), context], 2), state
        )
        if self.attention:  # Luong et al. (2015); equations 5 to 7 of Thu et al.
            weights = (outputs @ memory.states.mT + memory.padding[:, None]).softmax(2)
            context = weights @ memory.states
        return self.output(torch.tanh(self.combine(dropout(torch.cat([context, outputs], 2))))), next_state
