"""Runs an experiment's steps in parallel, and caches their results so that an interrupted run resumes."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

import showsay

type Step[Result] = Callable[[showsay.Learner], Result]
"""Takes a learner that no other step uses, and returns a JSON-serializable result."""


@dataclass(frozen=True)
class StepCache:
    """The cached results and the store of one experiment, under `directory`."""

    directory: Path
    progress: Callable[[str, float], None]

    def run_steps[Key, Result](self, stage: str, steps: Mapping[Key, Step[Result]]) -> dict[Key, Result]:
        """Run the uncached `steps`, and return every step's result by key.

        Args:
            stage: The label for progress reports. With a step's key, it names the step's cache file.
            steps: The steps by key.
        """
        names = {key: "-".join(re.findall(r"\w+", f"{stage} {key}".lower())) for key in steps}
        (self.directory / "results").mkdir(parents=True, exist_ok=True)
        jobs = [
            delayed(_run_step)(self.directory, name, steps[key])
            for key, name in names.items()
            if not _get_result_path(self.directory, name).exists()
        ]
        if jobs:
            self.progress(stage, 0)
            for completed_count, _ in enumerate(
                Parallel(-1, return_as="generator_unordered", batch_size=1)(jobs), 1
            ):
                self.progress(stage, completed_count / len(jobs))
        return {
            key: json.loads(_get_result_path(self.directory, name).read_bytes())
            for key, name in names.items()
        }


def _get_result_path(directory: Path, name: str) -> Path:
    return directory / "results" / f"{name}.json"


def _run_step(directory: Path, name: str, step: Step[Any]) -> None:
    with showsay.connect(home=directory / "home", learner=name) as learner:
        result = json.dumps(step(learner))
    temporary_path = _get_result_path(directory, name).with_suffix(".partial")
    temporary_path.write_text(result)
    temporary_path.replace(_get_result_path(directory, name))
