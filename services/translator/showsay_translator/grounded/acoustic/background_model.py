"""A k-means model of the frames between words: silence, particles, and speech that fills no role."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.ndimage import maximum_filter1d

from showsay.arrays import Floats
from showsay_translator.grounded.acoustic.projected_utterance import LOUD_THRESHOLD_DB, ProjectedUtterance
from showsay_translator.grounded.acoustic.word_templates import compute_gaussian_log_ratios


@dataclass(frozen=True)
class BackgroundConfig:
    """Tuned on GRID, Speech Commands and simulated speech."""

    max_centroids: int = 32  # with more, the background would learn words
    frames_per_centroid: int = 120
    max_frames: int = 8000
    iteration_count: int = 6
    prior_frames: int = 15  # shrink each centroid toward zero
    quiet_bonus: float = 0.08  # for a frame too quiet to be part of a word
    quiet_ramp_db: float = 6
    closure_frames: int = 3  # the silence inside a stop consonant belongs to its word


CONFIG = BackgroundConfig()


def fit_background_centroids(frames: Floats, rng: np.random.Generator) -> Floats:
    """Return (K, d) centroids of (N, d) `frames`, sampled with `rng`. The first is zero, a catch-all."""
    frames = frames[rng.permutation(len(frames))[: CONFIG.max_frames]]
    catch_all = np.zeros((1, frames.shape[1]), np.float32)
    if not len(frames):
        return catch_all
    centroid_count = min(ceil(len(frames) / CONFIG.frames_per_centroid), CONFIG.max_centroids)
    centroids = frames[:centroid_count]
    for _ in range(CONFIG.iteration_count):
        labels = compute_gaussian_log_ratios(frames, centroids).argmax(axis=0)
        membership = (labels == np.arange(centroid_count)[:, None]).astype(np.float32)
        centroids = membership @ frames / (membership.sum(axis=1, keepdims=True) + CONFIG.prior_frames)
    return np.vstack([catch_all, centroids])


def score_background(utterance: ProjectedUtterance, centroids: Floats) -> Floats:
    """Return the (T,) score of each frame of `utterance` under the nearest of `centroids`."""
    levels_db = maximum_filter1d(utterance.levels_db.astype(np.float32), CONFIG.closure_frames)
    quietness = np.clip((LOUD_THRESHOLD_DB - levels_db) / CONFIG.quiet_ramp_db, 0, 1)
    scores = compute_gaussian_log_ratios(utterance.frames, centroids).max(axis=0)
    return np.asarray(scores + CONFIG.quiet_bonus * quietness)
