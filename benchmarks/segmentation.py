"""Instance segmentation of RGB-D stills, and the fit of its weights.

python -m benchmarks.segmentation [stills held_out fit]

`stills` scores the shipped weights, and draws every result into .tools/bench/segmentation. `held_out`
scores each source with weights fitted to the others. `fit` fits them to all sources, and overwrites them.
"""

import json
import sys
from dataclasses import asdict, replace
from itertools import groupby
from statistics import fmean

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from showsay.scene import Camera
from showsay.simulation.kinect_noise import Kinect
from showsay.simulation.render import Renderer
from showsay.simulation.scenario import sample_scenario
from showsay_vision.appearance.color import quantize_colors
from showsay_vision.geometry.surface_patches import analyze_surface
from showsay_vision.geometry.table_plane import find_table
from showsay_vision.scene_builder import render_id_image
from showsay_vision.segmentation.background import measure_limbs
from showsay_vision.segmentation.evidence import gather_evidence
from showsay_vision.segmentation.patch_affinity import measure_patch_pairs
from showsay_vision.segmentation.patch_summaries import summarize_patches
from showsay_vision.segmentation.segmenter import measure_candidates, score_candidates, select_objects
from showsay_vision.segmentation.weights import WEIGHTS_PATH, LogisticModel, load_weights
from testing.commands import TOOLS_DIRECTORY
from testing.real_stills import Still, compare_ids, read_real_stills

SIMULATED_FRAME_COUNT = 60
# M2T2 has two frames, with rough masks.
SOURCE_WEIGHTS = {"osd": 1.0, "hots": 1.0, "m2t2": 0.15, "simulated": 1.0}


def render_stills():
    for index in range(SIMULATED_FRAME_COUNT):
        rng = np.random.default_rng(500 + index)
        scenario = sample_scenario(rng, None, "household" if index % 2 else "paper")
        camera = Camera.from_kinect_width(640 if index % 4 == 1 else 320)
        time_s = 0 if index % 3 == 0 else scenario.times_s[0]  # the hand grasps the object at times_s[0]
        view = Renderer(scenario, camera).render_view(time_s)
        frame, ids = Kinect(camera, rng).capture_frame(view, 0.0), view.object_ids
        ids[ids > len(scenario.starts_m)] = 0
        yield Still("simulated", str(index), frame, camera, ids, len(scenario.starts_m))


def fit_logistic(examples, source_weights=SOURCE_WEIGHTS):
    """Fit (source, features, targets, weights) examples, with each source's total weight fixed."""
    names = list(examples[0][1])
    totals = {
        source: sum(weights.sum() for key, *_, weights in examples if key == source)
        for source in SOURCE_WEIGHTS
    }
    inputs = np.vstack([np.column_stack([features[name] for name in names]) for _, features, *_ in examples])
    targets = np.concatenate([targets for *_, targets, _ in examples])
    weights = np.concatenate(
        [weights * source_weights[source] / totals[source] for source, *_, weights in examples]
    )
    weights *= 4000 / weights.sum()
    # Each soft target is a positive example and a negative one.
    model = LogisticRegression(max_iter=1000).fit(
        np.vstack([inputs, inputs]),
        np.repeat([1, 0], len(inputs)),
        sample_weight=np.concatenate([weights * targets, weights * (1 - targets)]),
    )
    return LogisticModel(
        round(float(model.intercept_[0]), 2), dict(zip(names, model.coef_[0].round(2).tolist(), strict=True))
    )


def count_patch_votes(still, surface):
    """Return the (labels, 256) number of pixels that each patch has on each true object."""
    votes = np.zeros((len(surface.contacts), 256))
    np.add.at(votes, (surface.labels, still.working_ids), 1)
    return votes


def build_limb_examples(still):
    surface = analyze_surface(still.cloud, find_table(still.cloud))
    patches = summarize_patches(surface, quantize_colors(still.cloud.rgb))
    limbs = measure_limbs(surface, patches)
    votes = count_patch_votes(still, surface)[patches.labels]
    targets = np.interp(votes[:, 0] / votes.sum(axis=1), [0.4, 0.7], [0, 1])
    weights = np.sqrt(votes.sum(axis=1)) * ~limbs.is_unbounded
    # A false limb removes its neighbors too, whereas a missed one may be reached by a link.
    patch_example = (
        still.source,
        limbs.patch_features,
        targets,
        weights * limbs.may_enter * np.where(targets > 0.5, 1, 2),
    )
    # Links between objects are negative examples too, so that a false limb does not flood a pile.
    link_weights = weights[limbs.target_indices] * np.maximum(targets[limbs.source_indices], 0.05)
    link_weights *= np.where(targets[limbs.target_indices] > 0.5, 1, 1.5)
    return patch_example, (still.source, limbs.link_features, targets[limbs.target_indices], link_weights)


def build_pair_example(still, weights):
    evidence = still.gather_evidence(weights)
    pairs = measure_patch_pairs(evidence.surface, evidence.patches, evidence.labels)
    first, second = count_patch_votes(still, evidence.surface).argmax(axis=1)[
        [pairs.first_labels, pairs.second_labels]
    ]
    sizes = pairs.areas_px[[pairs.first_labels, pairs.second_labels]].min(axis=0) ** 0.7
    return still.source, pairs.features, (first == second).astype(float), sizes * (first + second > 0)


def build_mask_example(still, masks, features):
    true_areas = np.bincount(still.working_ids.ravel())
    intersections = np.array(
        [np.bincount(still.working_ids[mask], minlength=len(true_areas)) for mask in masks]
    )
    ious = (intersections / (true_areas + intersections.sum(axis=1, keepdims=True) - intersections).clip(1))[
        :, 1:
    ].max(axis=1)
    return still.source, features, np.interp(ious, [0.5, 0.9], [0, 1]), np.ones(len(masks))


def fit_patch_models(stills):
    patch_examples, link_examples = zip(*map(build_limb_examples, stills), strict=True)
    limb_link = fit_logistic(link_examples, {"simulated": 1.0, "osd": 0.12, "hots": 0.05, "m2t2": 0.05})
    weights = replace(load_weights(), limb_patch=fit_logistic(patch_examples), limb_link=limb_link)
    return replace(
        weights, patch_affinity=fit_logistic([build_pair_example(still, weights) for still in stills])
    )


def measure_mask_examples(stills, weights):
    results = [
        (still, *measure_candidates(still.frame.rgb, still.gather_evidence(weights), weights))
        for still in stills
    ]
    return [build_mask_example(still, masks, features) for still, masks, features in results if masks]


def segment_still(still, weights):
    evidence = still.gather_evidence(weights)
    masks, features = measure_candidates(still.frame.rgb, evidence, weights)
    objects = select_objects(score_candidates(masks, features, evidence, weights), evidence)
    return render_id_image(objects, still.frame.rgb.shape[:2])


def report_source(source, stills, id_images):
    kind = "simulated" if source == "simulated" else "real"
    if stills[0].true_ids is None:
        predicted_count, expected = (
            sum(int(ids.max()) for ids in id_images),
            sum(still.object_count for still in stills),
        )
        print(
            f"{source} ({kind}; model-labelled counts): {predicted_count} objects reported of {expected}",
            flush=True,
        )
        return
    scores = np.array(
        [compare_ids(still.true_ids, ids) for still, ids in zip(stills, id_images, strict=True)]
    )
    matched, expected, predicted_count = scores[:, 1:].sum(axis=0).astype(int)
    print(
        f"{source} ({kind}), {len(stills)} frames: overlap F {fmean(scores[:, 0]):.3f};"
        f" {matched} of {expected} objects matched at IoU 0.5 ({matched / expected:.3f});"
        f" {predicted_count} reported",
        flush=True,
    )


def draw_ids(rgb, ids):
    colors = np.random.default_rng(0).integers(40, 256, (256, 3))[ids]
    image = np.where(ids[..., None] > 0, 0.5 * rgb + 0.5 * colors, rgb).astype(np.uint8)
    image[cv2.morphologyEx(ids, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0] = 0, 255, 0
    return image


def score_shipped_weights():
    (output_directory := TOOLS_DIRECTORY / "bench" / "segmentation").mkdir(parents=True, exist_ok=True)
    for source, group in groupby(read_real_stills(), lambda still: still.source):
        stills = list(group)
        id_images = [segment_still(still, load_weights()) for still in stills]
        for still, ids in zip(stills, id_images, strict=True):
            cv2.imwrite(
                str(output_directory / f"{source}-{still.name}.jpg"),
                draw_ids(still.frame.rgb, ids)[..., ::-1],
            )
        report_source(source, stills, id_images)


def load_labeled_stills():
    return [still for still in (*read_real_stills(), *render_stills()) if still.true_ids is not None]


def score_held_out_sources():
    """The training sources' proposals are made once, with the shipped affinity; the test source's anew."""
    stills = load_labeled_stills()
    examples = measure_mask_examples(stills, load_weights())
    for source in "hots", "m2t2", "osd":
        weights = fit_patch_models([still for still in stills if still.source != source])
        weights = replace(
            weights, mask_with_depth=fit_logistic([row for row in examples if row[0] != source])
        )
        held_out = [still for still in stills if still.source == source]
        report_source(source, held_out, [segment_still(still, weights) for still in held_out])


def fit_weights():
    stills = load_labeled_stills()
    weights = fit_patch_models(stills)
    with_depth = fit_logistic(measure_mask_examples(stills, weights))
    # Without depth, clutter in the room is as good an object as any, so only masks on the table are examples.
    examples = []
    for still in stills[::3]:
        masks, features = measure_candidates(still.frame.rgb, gather_evidence(still.cloud, None), weights)
        workspace = still.gather_evidence(weights).workspace
        on_table = np.array([workspace[mask].mean() > 0.5 for mask in masks], float)
        examples.append((*build_mask_example(still, masks, features)[:3], on_table))
    fitted = replace(weights, mask_with_depth=with_depth, mask_without_depth=fit_logistic(examples))
    WEIGHTS_PATH.write_text(json.dumps(asdict(fitted), indent=2) + "\n")


BENCHMARKS = {"stills": score_shipped_weights, "held_out": score_held_out_sources, "fit": fit_weights}

if __name__ == "__main__":
    for name in sys.argv[1:] or ["stills", "held_out"]:
        BENCHMARKS[name]()
