"""Few-shot, open-set classification of objects by their appearance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from showsay.arrays import Floats, Ints, pack_arrays, unpack_arrays
from showsay.errors import BadInputError
from showsay_vision.appearance.embeddings import split_embeddings
from showsay_vision.appearance.label_assignment import LabeledScene, infer_posteriors, list_associations
from showsay_vision.appearance.subspace import SubspaceModel, compute_squared_distances
from showsay_vision.appearance.svm import Svm, fit_svm

CLASSIFIERS = ("subspace", "svm")
DEFAULT_CLASSIFIER = "subspace"


@dataclass(frozen=True)
class ClassifierConfig:
    """Chosen on ETH-80 with 3 views of each of 10 objects, and checked on simulated episodes."""

    max_example_count: int = 32  # per name; this keeps training linear in the number of scenes
    fold_count: int = 10
    distance_floor: float = 0.005  # added to squared distances, since any two views differ a little
    name_sharpness: float = 16.0  # log odds per unit of log squared distance
    known_sharpness: float = 16.0
    unknown_distance: float = 0.25  # the squared distance at which an object is as likely new as known


CONFIG = ClassifierConfig()
_BLOCK_FIELDS = "examples", "class_indices", "nuisance_axes"

type NameProbabilities = dict[str, float]


@dataclass(frozen=True, eq=False)
class AppearanceModel:
    names: tuple[str, ...] = ()
    blocks: tuple[SubspaceModel, ...] = ()  # for the network's features, and for color
    svm: Svm | None = None

    def classify_tracks(self, embeddings: Sequence[Floats]) -> list[NameProbabilities]:
        """Return each name's probability for each track's (views, D) embeddings.

        What a track's probabilities lack of 1 is the probability of an object that was never taught.

        Raises:
            BadInputError: The embeddings come from another encoder than the model's.
        """
        if not self.names or not len(embeddings):
            return [{} for _ in embeddings]
        views, view_counts = _stack_views(embeddings, sum(block.examples.shape[1] for block in self.blocks))
        pairs = zip(self.blocks, split_embeddings(views), strict=True)
        whitened = [block.whiten_views(block_views) for block, block_views in pairs]
        # In a mean of logarithms, a light that distorts color for every name leaves the network to decide.
        log_residuals = [
            np.log(block.compute_residuals(block_views) + CONFIG.distance_floor)
            for block, block_views in zip(self.blocks, whitened, strict=True)
        ]
        distances = _average_views(np.mean(log_residuals, axis=0), view_counts)
        if self.svm:
            examples = np.hstack([block.whitened_examples for block in self.blocks])
            squares = compute_squared_distances(np.hstack(whitened), examples)
            weights = _average_views(self.svm.predict_probabilities(squares, len(self.names)), view_counts)
        else:
            weights = np.exp(CONFIG.name_sharpness * (distances.min(axis=1, keepdims=True) - distances))
        # Color may confirm that an object is known, but another light is enough to explain a mismatch.
        novelties = _average_views(np.mean(np.minimum(log_residuals, log_residuals[0]), axis=0), view_counts)
        novelty = np.take_along_axis(novelties, distances.argmin(axis=1, keepdims=True), axis=1)
        known = 1 / (1 + np.exp(CONFIG.known_sharpness * (novelty - np.log(CONFIG.unknown_distance))))
        weights *= known / weights.sum(axis=1, keepdims=True)
        return [dict(zip(self.names, row, strict=True)) for row in weights.tolist()]

    @property
    def examples(self) -> dict[str, Floats]:
        """Each name's (views, D) embeddings."""
        return {
            name: np.hstack([block.examples[block.class_indices == index] for block in self.blocks])
            for index, name in enumerate(self.names)
        }

    def to_bytes(self) -> bytes:
        arrays = {
            f"{field}-{index}": getattr(block, field)
            for index, block in enumerate(self.blocks)
            for field in _BLOCK_FIELDS
        }
        metadata = {"names": self.names, "block_count": len(self.blocks)}
        if self.svm:
            return pack_arrays({**arrays, "svm": self.svm.weights}, {**metadata, "gamma": self.svm.gamma})
        return pack_arrays(arrays, metadata)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays, metadata = unpack_arrays(data)
        blocks = tuple(
            SubspaceModel(*(arrays[f"{field}-{index}"] for field in _BLOCK_FIELDS))
            for index in range(metadata["block_count"])
        )
        svm = Svm(metadata["gamma"], arrays["svm"]) if "svm" in arrays else None
        return cls(tuple(metadata["names"]), blocks, svm)


def train_classifier(
    scenes: Sequence[LabeledScene],
    classifier: str = DEFAULT_CLASSIFIER,
    seed: int = 0,
    base_model: AppearanceModel | None = None,
) -> tuple[AppearanceModel, list[list[NameProbabilities]]]:
    """Learn the labeled names, and classify every scene's tracks by cross-validation.

    Args:
        scenes: The training scenes.
        classifier: One of CLASSIFIERS.
        seed: Selects the examples that are kept of a name that has too many.
        base_model: A model whose examples are kept behind the new ones. The tracks are then classified by
            the new model, without cross-validation.

    Returns:
        The model, and the probabilities of each scene's tracks.

    Raises:
        BadInputError: The classifier is unknown, or embeddings or priors have the wrong shape.
    """
    if classifier not in CLASSIFIERS:
        raise BadInputError(f"There is no classifier {classifier!r}. Choose from {', '.join(CLASSIFIERS)}.")
    names = sorted({label.name for scene in scenes if len(scene.embeddings) for label in scene.labels})
    if not names:
        return base_model or AppearanceModel(), [[{} for _ in scene.embeddings] for scene in scenes]
    embeddings = [track_views for scene in scenes for track_views in scene.embeddings]
    views, view_counts = _stack_views(embeddings, np.shape(embeddings[0])[-1])
    example_indices = _select_examples(scenes, names, views, view_counts, seed)
    if base_model:
        examples = base_model.examples
        for name, indices in example_indices.items():
            combined = np.vstack([views[indices], examples.get(name, views[:0])])
            examples[name] = combined[: CONFIG.max_example_count]
        model = _fit_model(examples, classifier)
        return model, [model.classify_tracks(scene.embeddings) for scene in scenes]

    track_counts = [len(scene.embeddings) for scene in scenes]
    track_folds = np.repeat(np.arange(len(scenes)) % CONFIG.fold_count, track_counts)
    view_folds = np.repeat(track_folds, view_counts)

    def fit_without_fold(fold: int) -> AppearanceModel:
        retained = {name: indices[view_folds[indices] != fold] for name, indices in example_indices.items()}
        examples = {name: views[indices[: CONFIG.max_example_count]] for name, indices in retained.items()}
        return _fit_model({name: rows for name, rows in examples.items() if len(rows)}, classifier)

    probabilities = [dict.fromkeys(names, 0.0) for _ in embeddings]
    for fold in np.unique(track_folds).tolist():
        held_out = np.flatnonzero(track_folds == fold).tolist()
        predictions = fit_without_fold(fold).classify_tracks([embeddings[index] for index in held_out])
        for index, prediction in zip(held_out, predictions, strict=True):
            probabilities[index] |= prediction
    ends = np.cumsum(track_counts).tolist()
    by_scene = [probabilities[end - count : end] for count, end in zip(track_counts, ends, strict=True)]
    return fit_without_fold(-1), by_scene


def _select_examples(
    scenes: Sequence[LabeledScene], names: Sequence[str], views: Floats, view_counts: Ints, seed: int
) -> dict[str, Ints]:
    """Return each name's indices into `views`: the first view of each of its tracks, then the second."""
    associations = list_associations(scenes, names)
    posteriors = infer_posteriors(associations, _average_views(views, view_counts))
    first_view_indices = view_counts.cumsum() - view_counts
    rng = np.random.default_rng(seed)
    example_indices = {}
    for name_index, name in enumerate(names):
        members = rng.permutation(np.flatnonzero(associations.name_indices == name_index))
        accepted = members[posteriors[members] > 0.5]
        if not len(accepted):
            accepted = members[[posteriors[members].argmax()]]
        tracks = associations.track_indices[accepted[: 2 * CONFIG.max_example_count]].tolist()
        ordered = sorted(
            (view, rank, track) for rank, track in enumerate(tracks) for view in range(view_counts[track])
        )
        example_indices[name] = np.array([first_view_indices[track] + view for view, _, track in ordered])
    return example_indices


def _fit_model(examples: dict[str, Floats], classifier: str) -> AppearanceModel:
    if not examples:
        return AppearanceModel()
    class_indices = np.repeat(np.arange(len(examples)), [len(views) for views in examples.values()])
    stacked = np.vstack(list(examples.values()))
    blocks = tuple(SubspaceModel.fit(block_views, class_indices) for block_views in split_embeddings(stacked))
    if classifier != "svm":
        return AppearanceModel(tuple(examples), blocks)
    whitened = np.hstack([block.whitened_examples for block in blocks])
    svm = fit_svm(compute_squared_distances(whitened, whitened), class_indices)
    return AppearanceModel(tuple(examples), blocks, svm)


def _stack_views(embeddings: Sequence[Floats], dimension: int) -> tuple[Floats, Ints]:
    """Return all tracks' views as one array, and each track's view count."""
    if any(np.ndim(views) != 2 or not len(views) or views.shape[1] != dimension for views in embeddings):
        raise BadInputError(
            f"Each track needs embeddings of shape (views, {dimension}). Use one encoder throughout."
        )
    return np.vstack(embeddings, dtype=np.float32), np.array([len(views) for views in embeddings])


def _average_views(rows: Floats, view_counts: Ints) -> Floats:
    sums = np.add.reduceat(rows, view_counts.cumsum() - view_counts)
    return np.asarray(sums / view_counts[:, None].astype(rows.dtype))
