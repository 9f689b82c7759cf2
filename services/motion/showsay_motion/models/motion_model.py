"""The trained motions of one coordinate frame (3D or image plane), and their serialization."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np

from showsay.arrays import Floats, pack_arrays, unpack_arrays
from showsay_motion.models import hmm
from showsay_motion.models.direction_prior import DirectionPrior
from showsay_motion.models.gaussian_emissions import GaussianEmissions
from showsay_motion.models.path_template import CoordinateSystem, GoalType, PathTemplate
from showsay_motion.models.training_examples import ExampleSet
from showsay_motion.preprocessing.candidate_batch import CandidateBatch
from showsay_motion.preprocessing.features import PathFeatures


@dataclass(frozen=True, eq=False)
class MotionHmm:
    """A reference-point-dependent HMM, whose states emit start-relative and landmark-relative features."""

    start_emissions: GaussianEmissions
    landmark_emissions: GaussianEmissions | None

    def compute_log_emissions(self, start_features: PathFeatures, landmark_features: PathFeatures) -> Floats:
        """Return (C, POINT_COUNT, STATE_COUNT) log densities. Without a landmark, only the first counts."""
        log_emissions = self.start_emissions.compute_log_densities(start_features)
        if self.landmark_emissions is None:
            return log_emissions
        return log_emissions + self.landmark_emissions.compute_log_densities(landmark_features)

    def compute_expected_log_likelihood(self) -> float:
        """Return the mean log likelihood of this motion's own paths."""
        models = self.start_emissions, self.landmark_emissions
        return sum(model.compute_expected_log_density() for model in models if model)


@dataclass(frozen=True, eq=False)
class Motion:
    hmm: MotionHmm
    heading_prior: DirectionPrior
    side_prior: DirectionPrior
    turn_prior: DirectionPrior
    template: PathTemplate
    episode_weight: float  # the effective number of training episodes
    agreement: float  # the fraction of them in its main mode

    @property
    def has_landmark(self) -> bool:
        return self.hmm.landmark_emissions is not None


@dataclass(frozen=True, eq=False)
class MotionModel:
    motions: dict[str, Motion]
    distractor_model: GaussianEmissions | None
    """The landmark features of an uninvolved object. None if no motion has a landmark."""
    examples: dict[str, ExampleSet]
    """Each motion's training examples, for incremental updates."""

    def to_bytes(self) -> bytes:
        arrays = _encode_emissions("distractor", self.distractor_model)
        metadata = {}
        for index, (name, motion) in enumerate(self.motions.items()):
            template = asdict(motion.template)
            arrays[f"{index}.residuals_m"] = template.pop("residuals_m")
            arrays[f"{index}.examples"] = self.examples[name].to_array()
            arrays |= _encode_emissions(f"{index}.start", motion.hmm.start_emissions)
            arrays |= _encode_emissions(f"{index}.landmark", motion.hmm.landmark_emissions)
            metadata[name] = {
                "heading_prior": asdict(motion.heading_prior),
                "side_prior": asdict(motion.side_prior),
                "turn_prior": asdict(motion.turn_prior),
                "template": template,
                "episode_weight": motion.episode_weight,
                "agreement": motion.agreement,
            }
        return pack_arrays(arrays, metadata)

    @classmethod
    def from_bytes(cls, data: bytes, in_image_plane: bool = False) -> Self:
        """Invert `to_bytes`. `in_image_plane` gives the model's frame, which `data` does not record."""
        arrays, metadata = unpack_arrays(data)
        motions, examples = {}, {}
        for index, (name, motion_metadata) in enumerate(metadata.items()):
            motions[name] = _decode_motion(str(index), arrays, motion_metadata)
            examples[name] = ExampleSet.from_array(arrays[f"{index}.examples"], in_image_plane)
        return cls(motions, _decode_emissions("distractor", arrays), examples)


def score_as_distractors(batch: CandidateBatch, distractor_model: GaussianEmissions | None) -> Floats:
    """Return the (C,) log likelihoods of `batch`'s landmarks under `distractor_model`, or 0 without either.

    Subtracting them puts motions with and without a landmark on one scale.
    """
    if distractor_model is None:
        return np.zeros(len(batch.candidates))
    scores = hmm.compute_log_likelihood(distractor_model.compute_log_densities(batch.landmark_features))
    return np.where(batch.has_landmark, scores, 0)


def _encode_emissions(prefix: str, emissions: GaussianEmissions | None) -> dict[str, Floats]:
    if emissions is None:
        return {}
    return {f"{prefix}.{name}": array for name, array in asdict(emissions).items()}


def _decode_emissions(prefix: str, arrays: Mapping[str, Floats]) -> GaussianEmissions | None:
    if f"{prefix}.means" not in arrays:
        return None
    return GaussianEmissions(*(arrays[f"{prefix}.{field.name}"] for field in fields(GaussianEmissions)))


def _decode_motion(prefix: str, arrays: Mapping[str, Floats], metadata: Mapping[str, Any]) -> Motion:
    start_emissions = _decode_emissions(f"{prefix}.start", arrays)
    if start_emissions is None:
        raise KeyError(f"{prefix}.start.means")
    template = metadata["template"] | {
        "coordinates": CoordinateSystem(metadata["template"]["coordinates"]),
        "goal_type": GoalType(metadata["template"]["goal_type"]),
        "residuals_m": arrays[f"{prefix}.residuals_m"],
    }
    return Motion(
        hmm=MotionHmm(start_emissions, _decode_emissions(f"{prefix}.landmark", arrays)),
        heading_prior=DirectionPrior(**metadata["heading_prior"]),
        side_prior=DirectionPrior(**metadata["side_prior"]),
        turn_prior=DirectionPrior(**metadata["turn_prior"]),
        template=PathTemplate(**template),
        episode_weight=metadata["episode_weight"],
        agreement=metadata["agreement"],
    )
