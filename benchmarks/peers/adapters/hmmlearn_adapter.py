"""One left-to-right HMM a motion, as large as showsay's. Each round reassigns the episodes' landmarks."""

import sys

import numpy as np
from hmmlearn.hmm import GaussianHMM
from job_loop import serve_jobs

STATE_COUNT, ROUND_COUNT = 8, 4
candidates = dict(np.load(sys.argv[1]))


def fit_hmm(paths):
    model = GaussianHMM(STATE_COUNT, "diag", n_iter=5, params="mc", init_params="", implementation="scaling")
    model.startprob_ = np.eye(STATE_COUNT)[0]
    model.transmat_ = (np.eye(STATE_COUNT) + np.eye(STATE_COUNT, k=1)) / 2
    model.transmat_[-1, -1] = 1
    parts = np.reshape(paths, (len(paths), STATE_COUNT, -1, paths[0].shape[1]))
    model.means_, model.covars_ = parts.mean(axis=(0, 2)), parts.var(axis=(0, 2)) + 1e-2
    model.fit(np.concatenate(paths), [len(path) for path in paths])
    model.implementation = "log"  # scaling underflows on a path that fits badly
    return model


def train_motion(episodes):
    model = fit_hmm([path for episode in episodes for path in episode])
    for _ in range(ROUND_COUNT - 1):
        model = fit_hmm([max(episode, key=model.score) for episode in episodes])
    return model


def train_and_recognize(training_labels, test_names):
    models = {
        motion: train_motion(
            [
                candidates[name]
                for name, label in training_labels.items()
                if label == motion and len(candidates[name])
            ]
        )
        for motion in set(training_labels.values())
    }
    return [
        max(models, key=lambda motion: max(map(models[motion].score, candidates[name]), default=0))
        for name in test_names
    ]


serve_jobs(train_and_recognize)
