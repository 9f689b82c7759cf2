"""The trained grounded model and its serialization."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from showsay.algorithms.lda import LinearProjection
from showsay.arrays import Floats, Ints, pack_arrays, unpack_arrays
from showsay.domain.meaning import is_discovered_key
from showsay_translator.grounded.acoustic.carrier_phrases import CarrierBank, extract_carrier
from showsay_translator.grounded.acoustic.coverage import ExemplarBank
from showsay_translator.grounded.acoustic.token_fit import FitModel
from showsay_translator.grounded.acoustic.word_templates import WordTemplates
from showsay_translator.grounded.classifier.output_layout import OutputLayout
from showsay_translator.grounded.classifier.role_classifier import RoleClassifier
from showsay_translator.grounded.concept_reliability import estimate_concept_reliability
from showsay_translator.grounded.decoding.lattice_model import LatticeModel
from showsay_translator.grounded.grammar import Grammar
from showsay_translator.grounded.phrase_inventory import Phrase, PhraseInventory
from showsay_translator.grounded.vocabulary import Vocabulary, Word


@dataclass(frozen=True)
class ConceptStatistics:
    role: str
    concept: str
    word_count: int
    token_count: int
    reliability: float


@dataclass(frozen=True)
class HeldOutStatistics:
    """How the training utterances fare when each is left out of the model."""

    role_error_rates: dict[str, float]  # of the first pass; positive
    mismatch_medians: list[float]  # of `ExemplarBank.measure_mismatch`
    mismatch_stds: list[float]
    miss_counts: dict[str, int] = field(default_factory=dict)  # of the first pass, by discovered concept


@dataclass(frozen=True, eq=False, kw_only=True)
class GroundedModel:
    """Thread-safe."""

    projection: LinearProjection
    lattice_model: LatticeModel
    fit_model: FitModel
    rescoring_weights: Floats
    phrases: Sequence[Phrase]
    exemplars: ExemplarBank
    held_out: HeldOutStatistics
    classifier: RoleClassifier | None = None  # omitted from a model that only proposes concepts
    classifier_words: frozenset[int] = frozenset()  # an incremental update adds others
    unspoken_roles: frozenset[str] = frozenset()  # demonstrated, but never named by a word
    has_shared_words: bool = False  # if so, a motion is recognized by its whole carrier phrase

    @property
    def vocabulary(self) -> Vocabulary:
        return self.lattice_model.vocabulary

    @property
    def token_counts(self) -> Floats:
        """(W,) training tokens of each word."""
        return self.lattice_model.templates.token_counts

    @cached_property
    def phrase_inventory(self) -> PhraseInventory:
        return PhraseInventory(self.vocabulary, self.phrases)

    @cached_property
    def trained_entries(self) -> Ints:
        """The entries whose word has a template. A concept named only by rejected readings has none."""
        return np.flatnonzero(self.token_counts[self.vocabulary.entry_words])

    @property
    def concepts_by_role(self) -> dict[str, list[str]]:
        """The concepts that can be recognized in each role."""
        concepts: dict[str, list[str]] = {}
        for entry in self.trained_entries:
            role, concept = self.vocabulary.entry_labels[entry]
            if concept not in concepts.setdefault(role, []):
                concepts[role].append(concept)
        return concepts

    @cached_property
    def carrier_bank(self) -> CarrierBank:
        """The carriers of the phrases that have a motion."""
        return self.build_carrier_bank({phrase.audio_key for phrase in self.phrases})

    def build_carrier_bank(self, audio_keys: Container[str]) -> CarrierBank:
        """Return the carriers of the phrases in `audio_keys` that have a motion and stored frames."""
        frame_phrases = self.exemplars.utterance_indices
        phrases = {index: self.phrases[index] for index in np.unique(frame_phrases).tolist()}
        phrases = {
            index: phrase
            for index, phrase in phrases.items()
            if phrase.motion and phrase.audio_key in audio_keys
        }
        carriers = [
            extract_carrier(self.exemplars.frames[frame_phrases == index], phrase.tokens, self.vocabulary)
            for index, phrase in phrases.items()
        ]
        return CarrierBank(carriers, list(phrases), [phrase.motion for phrase in phrases.values()])

    def is_classifier_trained_on(self, entries: Ints) -> bool:
        """Return whether the classifier knows the words of all `entries`."""
        return self.classifier_words.issuperset(self.vocabulary.entry_words[entries].tolist())

    def iter_concept_statistics(self) -> Iterator[ConceptStatistics]:
        """Yield the statistics of each of `concepts_by_role`."""
        for role, concepts in self.concepts_by_role.items():
            for concept in concepts:
                counts = self.token_counts[self.vocabulary.find_words(role, concept)]
                yield ConceptStatistics(
                    role=role,
                    concept=concept,
                    word_count=int((counts > 0).sum()),
                    token_count=round(counts.sum()),
                    reliability=self.estimate_reliability(role, concept),
                )

    def estimate_reliability(self, role: str, concept: str) -> float:
        """Return the probability that the words of `concept` in `role` denote it: 1 if it is labeled."""
        if not is_discovered_key(concept):
            return 1.0
        count = self.token_counts[self.vocabulary.find_words(role, concept)].sum()
        miss_count = self.held_out.miss_counts.get(concept, 0)
        return estimate_concept_reliability(float(count), miss_count, self.held_out.role_error_rates[role])

    def to_bytes(self) -> bytes:
        components = {
            "projection": asdict(self.projection),
            "templates": asdict(self.lattice_model.templates),
            "grammar": asdict(self.lattice_model.grammar),
            "exemplars": asdict(self.exemplars) | {"frames": self.exemplars.frames.astype(np.float16)},
            "classifier": self.classifier.to_arrays() if self.classifier else {},
        }
        arrays = {
            f"{prefix}.{key}": array for prefix, fields in components.items() for key, array in fields.items()
        }
        arrays["phrase_frames"] = np.concatenate([phrase.frames for phrase in self.phrases])
        arrays["background_centroids"] = self.lattice_model.background_centroids
        arrays["rescoring_weights"] = self.rescoring_weights
        offsets = np.cumsum([0, *(len(phrase.frames) for phrase in self.phrases)]).tolist()
        metadata = {
            "family_by_role": self.vocabulary.family_by_role,
            "words": self.vocabulary.words,
            "fit_model": asdict(self.fit_model),
            "phrases": [phrase.to_metadata(offsets[index]) for index, phrase in enumerate(self.phrases)],
            "held_out": asdict(self.held_out),
            "classifier_layout": asdict(
                self.classifier.layout if self.classifier else OutputLayout([], [], [])
            ),
            "classifier_words": sorted(self.classifier_words),
            "unspoken_roles": sorted(self.unspoken_roles),
            "has_shared_words": self.has_shared_words,
        }
        return pack_arrays(arrays, metadata)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays, metadata = unpack_arrays(data)

        def get_fields(prefix: str) -> dict[str, Any]:
            return {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{prefix}.")}

        lattice_model = LatticeModel(
            Vocabulary(metadata["family_by_role"], tuple(Word(*word) for word in metadata["words"])),
            WordTemplates(**get_fields("templates")),
            arrays["background_centroids"],
            Grammar(**get_fields("grammar")),
        )
        layout = OutputLayout(**metadata["classifier_layout"])
        arrays["exemplars.frames"] = arrays["exemplars.frames"].astype(np.float32)
        return cls(
            projection=LinearProjection(**get_fields("projection")),
            lattice_model=lattice_model,
            fit_model=FitModel(**metadata["fit_model"]),
            rescoring_weights=arrays["rescoring_weights"],
            phrases=[Phrase.from_metadata(phrase, arrays["phrase_frames"]) for phrase in metadata["phrases"]],
            exemplars=ExemplarBank(**get_fields("exemplars")),
            held_out=HeldOutStatistics(**metadata["held_out"]),
            classifier=RoleClassifier.from_arrays(layout, **get_fields("classifier"))
            if layout.outputs
            else None,
            classifier_words=frozenset(metadata["classifier_words"]),
            unspoken_roles=frozenset(metadata["unspoken_roles"]),
            has_shared_words=metadata["has_shared_words"],
        )
