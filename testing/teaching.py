"""Teaching and commanding a learner with simulated episodes."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from testing.corpora import write_lesson


@contextmanager
def open_rows(learner, rows):
    """Write `rows`, which are dicts of cells, as a temporary lesson, and yield the parsed rows."""
    with tempfile.TemporaryDirectory() as directory:
        yield learner.rows(write_lesson(Path(directory), rows))


def teach_episodes(learner, episodes, **options):
    """Teach simulated episodes, or dicts of cells, and return the result of `Learner.teach`."""
    with open_rows(learner, [getattr(episode, "row", episode) for episode in episodes]) as rows:
        return learner.teach(rows, **options)


def run_commands(learner, episodes):
    """Run `do` on each episode, and return each plan's status and whether the plan was correct."""
    with open_rows(learner, [episode.row for episode in episodes]) as rows:
        plans = learner.each(learner.do, rows)
        return [
            (plan.status, not episode.find_plan_error(plan))
            for episode, plan in zip(episodes, plans, strict=True)
        ]
