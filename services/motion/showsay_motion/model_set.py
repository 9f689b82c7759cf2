"""The 3D and image-plane motion models, which are trained separately and share motion names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from showsay.arrays import pack_arrays, unpack_arrays
from showsay.domain.meaning import Event
from showsay.scene import Scene
from showsay_motion.models.motion_model import Motion, MotionModel
from showsay_motion.models.training_examples import ExampleSet
from showsay_motion.path_geometry import resample_by_arc_length
from showsay_motion.preprocessing.candidates import POINT_COUNT, is_image_plane
from showsay_motion.recognition import recognize_motions
from showsay_motion.training.baum_welch import Demonstration, train_motion_model
from showsay_motion.training.discovery import discover_motions

type _SceneProcessor = Callable[[list[Scene]], list[list[Event]]]

_EMPTY_MODEL = MotionModel({}, None, {})
_MIN_IMAGE_EPISODES = 5  # with fewer, a motion's image-plane model also trains on its projected 3D examples
# A camera 45 degrees above the table, for which height and distance both move a point up in the image.
_IMAGE_PROJECTION = np.array([[1, 0, 0], [0, 1, 0], [0, 1, 0]])


@dataclass(frozen=True, eq=False)
class MotionModelSet:
    """3D examples can be projected into the image plane, but image-plane ones cannot be lifted to 3D."""

    spatial_model: MotionModel = _EMPTY_MODEL
    image_model: MotionModel = _EMPTY_MODEL

    @property
    def motions(self) -> dict[str, Motion]:
        """Every motion by name, from the 3D model where both have it."""
        return self.image_model.motions | self.spatial_model.motions

    def add_demonstrations(self, demonstrations: Sequence[Demonstration], seed: int) -> MotionModelSet:
        """Return a new set, in which each model is updated with the `demonstrations` of its frame."""

        def update_model(base: MotionModel, *, in_image_plane: bool) -> MotionModel:
            matching = [
                demonstration
                for demonstration in demonstrations
                if is_image_plane(demonstration.scene) == in_image_plane
            ]
            return train_motion_model(matching, seed, base) if matching else base

        return MotionModelSet(
            update_model(self.spatial_model, in_image_plane=False),
            update_model(self.image_model, in_image_plane=True),
        )

    def recognize_scenes(self, scenes: Sequence[Scene]) -> list[list[Event]]:
        """Return `recognize_motions` for each of `scenes`, with the model of its frame."""
        return _process_by_frame(
            scenes,
            process_spatial=lambda subset: recognize_motions(subset, self.spatial_model),
            process_image=lambda subset: recognize_motions(subset, self._augmented_image_model),
        )

    def find_plannable_motion(self, name: str, scene: Scene, *, has_landmark: bool) -> Motion | None:
        """Return the motion `name` to plan in `scene`, or None. A 3D scene needs a motion trained in 3D."""
        models = [self.image_model, self.spatial_model] if is_image_plane(scene) else [self.spatial_model]
        motions = (model.motions[name] for model in models if name in model.motions)
        return next((motion for motion in motions if motion.has_landmark == has_landmark), None)

    def to_bytes(self) -> bytes:
        models = {"spatial": self.spatial_model, "image": self.image_model}
        return pack_arrays(
            {key: np.frombuffer(model.to_bytes(), np.uint8) for key, model in models.items()}, {}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays, _ = unpack_arrays(data)
        return cls(
            MotionModel.from_bytes(arrays["spatial"].tobytes(), in_image_plane=False),
            MotionModel.from_bytes(arrays["image"].tobytes(), in_image_plane=True),
        )

    @cached_property
    def _augmented_image_model(self) -> MotionModel:
        model = self.image_model
        augmented_examples = {}
        for name, spatial_examples in self.spatial_model.examples.items():
            if name not in model.motions:
                augmented_examples[name] = _project_examples(spatial_examples)
            elif model.motions[name].episode_weight < _MIN_IMAGE_EPISODES:
                projected = _project_examples(spatial_examples)
                augmented_examples[name] = projected.append_episodes(model.examples[name])
        if not augmented_examples:
            return model
        motions = model.motions | {name: self.spatial_model.motions[name] for name in augmented_examples}
        return train_motion_model([], base=MotionModel(motions, None, model.examples | augmented_examples))


def discover_motions_by_frame(scenes: Sequence[Scene], prefix: str, seed: int) -> list[list[Event]]:
    """Run `discover_motions` on the 3D and image-plane `scenes` separately. Speech later merges the two."""
    return _process_by_frame(
        scenes,
        process_spatial=lambda subset: discover_motions(subset, prefix, seed),
        process_image=lambda subset: discover_motions(subset, f"{prefix}picture.", seed),
    )


def _process_by_frame(
    scenes: Sequence[Scene], *, process_spatial: _SceneProcessor, process_image: _SceneProcessor
) -> list[list[Event]]:
    """Process the scenes of each frame as one batch, and return the results in the original order."""
    events_by_index: dict[int, list[Event]] = {}
    for in_image_plane, process in (False, process_spatial), (True, process_image):
        indices = [index for index, scene in enumerate(scenes) if is_image_plane(scene) == in_image_plane]
        if indices:
            events_by_index.update(zip(indices, process([scenes[index] for index in indices]), strict=True))
    return [events_by_index[index] for index in range(len(scenes))]


def _project_examples(example_set: ExampleSet) -> ExampleSet:
    examples = []
    for example in example_set.examples:
        candidate = example.candidate
        projected = replace(
            candidate,
            path_m=resample_by_arc_length(candidate.path_m @ _IMAGE_PROJECTION, POINT_COUNT),
            landmark_m=None if candidate.landmark_m is None else candidate.landmark_m @ _IMAGE_PROJECTION,
            in_image_plane=True,
        )
        examples.append(replace(example, candidate=projected))
    return ExampleSet(examples)
