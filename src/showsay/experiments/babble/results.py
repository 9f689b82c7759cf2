"""The results as tables, with 95 % bootstrap intervals over the seeds."""

from collections.abc import Sequence
from itertools import product

from showsay.config.word_discovery import AGENTS, DEFAULT_STEP_LIMIT
from showsay.experiments.babble.run import DISCOVERED, RANDOM, Episode, ExperimentResults
from showsay.experiments.tables import Cell, Table
from showsay.metrics.bootstrap import Estimate, estimate_mean, estimate_with_bootstrap

DISPLAY_NAMES = {RANDOM: "random cuts", DISCOVERED: "ES-KMeans", "dqn": "DQN", "words": "default agent"}
ARMS = list(product(reversed(AGENTS), (RANDOM, DISCOVERED)))  # the paper's baseline first
LATE_EPISODE = 5
_PAPER_USEFUL_GAIN, _PAPER_FIRST_EPISODE = 18.0, -35.45


def build_tables(results: ExperimentResults) -> list[Table]:
    """Return the report's tables for `results`."""
    return [
        _build_useful_segments_table(results),
        _build_steps_table(results),
        _build_curves_table(results),
        _build_segmentation_table(results),
    ]


def _build_useful_segments_table(results: ExperimentResults) -> Table:
    percentages = {
        "useful": [[100 * trial["useful"] for trial in trials] for trials in results.trials.values()],
        "recognised": [[100 * trial["recognised"] for trial in trials] for trials in results.trials.values()],
    }
    rows: list[list[Cell]] = []
    for name, (random, discovered) in percentages.items():
        difference = estimate_mean(
            [value - baseline for value, baseline in zip(discovered, random, strict=True)], 0
        )
        gain = _format_estimate(_estimate_percent_change(discovered, random)) if all(random) else [None, None]
        rows.append(
            [
                name,
                *_format_estimate(estimate_mean(random, 0)),
                *_format_estimate(estimate_mean(discovered, 0)),
                *_format_estimate(difference),
                *gain,
            ]
        )
    rows.append(["paper: recognised", *[None] * 6, _PAPER_USEFUL_GAIN, None])
    columns = "random cuts, %", "ES-KMeans, %", "difference, points", "gain, %"
    return Table(
        "useful-segments",
        "Useful segments",
        ["segments", *(name for column in columns for name in (column, "interval"))],
        rows,
        "As a share of the command words in the stream. A useful segment overlaps a true command word with"
        " IoU 0.7, and the listener hears that word in it. A recognised one is any in which the listener"
        " hears a command, rightly or not, so that share can pass 100 %: it is the paper's measure. Random"
        " cuts are longer than most words, so few are useful although many are recognised.",
        digits=1,
    )


def _build_steps_table(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = []
    baseline = [episode["steps"] for episode in _get_episodes(results, *ARMS[0], 1)]
    for agent, method in ARMS:
        first_steps = [episode["steps"] for episode in _get_episodes(results, agent, method, 1)]
        late_episodes = _get_episodes(results, agent, method, LATE_EPISODE)
        excess = _estimate_percent_change(
            [episode["steps"] for episode in late_episodes], [episode["optimum"] for episode in late_episodes]
        )
        change = (
            [None, None]
            if (agent, method) == ARMS[0]
            else _format_estimate(_estimate_percent_change(first_steps, baseline))
        )
        truncated_count = sum(
            not episode["reached"] for trial in results.trials[method] for episode in trial["episodes"][agent]
        )
        rows.append(
            [
                f"{DISPLAY_NAMES[agent]}, {DISPLAY_NAMES[method]}",
                *_format_estimate(estimate_mean(first_steps, 0)),
                *change,
                *_format_estimate(excess),
                truncated_count,
            ]
        )
    rows.append(["paper: DQN, ES-KMeans", None, None, _PAPER_FIRST_EPISODE, *[None] * 4])
    columns = (
        "steps in episode 1",
        "against DQN with random cuts, %",
        f"episode {LATE_EPISODE} over the optimum, %",
    )
    return Table(
        "steps",
        "Steps to the origin",
        ["agent", *(name for column in columns for name in (column, "interval")), "episodes at the limit"],
        rows,
        f"An episode is given up after {DEFAULT_STEP_LIMIT:,} steps, and then counts as that many."
        " The optimum is the"
        " steps that a perfect agent can expect to need, so a lucky one takes fewer.",
        digits=1,
    )


def _build_curves_table(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = []
    for agent, method in ARMS:
        for episode_number in range(1, len(results.trials[method][0]["episodes"][agent]) + 1):
            episodes = _get_episodes(results, agent, method, episode_number)
            steps = estimate_mean([episode["steps"] for episode in episodes], 0)
            optimum = sum(episode["optimum"] for episode in episodes) / len(episodes)
            rows.append(
                [
                    DISPLAY_NAMES[agent],
                    DISPLAY_NAMES[method],
                    episode_number,
                    steps.value,
                    steps.low,
                    steps.high,
                    optimum,
                ]
            )
    header = "agent", "segments", "episode", "steps", "low", "high", "optimum"
    return Table("curves", "Steps in each episode", header, rows, digits=1)


def _build_segmentation_table(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = [
        [
            DISPLAY_NAMES[method],
            *_format_estimate(estimate_mean([trial["token_f1"] for trial in trials], 0), 3),
            *_format_estimate(estimate_mean([trial["purity"] for trial in trials], 0), 3),
            round(sum(trial["types"] for trial in trials) / len(trials)),
        ]
        for method, trials in results.trials.items()
    ]
    header = "segments", "token F1", "interval", "purity", "interval", "word types"
    return Table(
        "segmentation", "Segmentation", header, rows, "Against the true word times, with no listener."
    )


def _get_episodes(results: ExperimentResults, agent: str, method: str, episode_number: int) -> list[Episode]:
    return [trial["episodes"][agent][episode_number - 1] for trial in results.trials[method]]


def _estimate_percent_change(values: Sequence[float], baselines: Sequence[float]) -> Estimate:
    """Estimate the percentage by which the mean of `values` exceeds that of the paired `baselines`."""
    return estimate_with_bootstrap(
        list(zip(values, baselines, strict=True)), lambda sums: 100 * (sums[0] / sums[1] - 1), 0
    )


def _format_estimate(estimate: Estimate, digits: int = 1) -> list[Cell]:
    return [float(estimate.value), f"[{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]"]
