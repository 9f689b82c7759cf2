"""Writes the tables, curves and animations as files, and as one page."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, ScalarFormatter

from showsay.config.word_discovery import AGENTS, DIRECTIONS
from showsay.experiments.babble.animation import animate_episodes
from showsay.experiments.babble.results import DISPLAY_NAMES, build_tables
from showsay.experiments.babble.run import DISCOVERED, RANDOM, ExperimentResults
from showsay.experiments.figures import write_svg
from showsay.experiments.tables import Table
from showsay.formats.media.audio import RATE_HZ
from showsay.formats.media.writers import encode_wav
from showsay.reports import write_page

_CLIPS_PER_EPISODE = 5  # of each animated episode, as in the paper's demonstration


def write_report(
    output_directory: Path, results: ExperimentResults, source: str | None, listener: str
) -> tuple[Path, list[Table]]:
    """Write the report, and return the page's path and the tables.

    Args:
        output_directory: For the page, the tables, the figure and the animations.
        results: From `run_experiments`.
        source: The name of the recordings, or None for synthesized words.
        listener: The recognizer's display name.
    """
    tables = build_tables(results)
    for table in tables:
        table.write(output_directory)
    curves = next(table for table in tables if table.name == "curves")
    write_page(
        output_directory / "report.html",
        "babble.html",
        source=source,
        listener=listener,
        meanings=dict(zip(results.stream.commands, DIRECTIONS, strict=True)),
        words=len(results.stream.truth),
        minutes=len(results.stream.samples) / RATE_HZ / 60,
        trials=results.trials[DISCOVERED],
        tables=tables,
        curves=write_svg(output_directory / "curves.svg", lambda: _plot_curves(curves)),
        agent_sections=[_build_agent_section(output_directory, results, agent) for agent in reversed(AGENTS)],
    )
    return (output_directory / "report.html").absolute(), tables


def _build_agent_section(output_directory: Path, results: ExperimentResults, agent: str) -> dict[str, object]:
    """Animate the first seed's first and last episodes of `agent`, and return the template's variables."""
    episodes = results.trials[DISCOVERED][0]["episodes"][agent]
    episodes_by_title = {f"Episode {number}": episodes[number - 1] for number in (1, len(episodes))}
    (output_directory / f"animation-{agent}.webp").write_bytes(webp := animate_episodes(episodes_by_title))
    clips = {
        title: [
            (
                heard,
                encode_wav(results.stream.samples[round(start * RATE_HZ) : round(end * RATE_HZ)], RATE_HZ),
            )
            for start, end, heard in episode["said"][:_CLIPS_PER_EPISODE]
        ]
        for title, episode in episodes_by_title.items()
    }
    return {"agent": DISPLAY_NAMES[agent], "animation": webp, "clips": clips}


def _plot_curves(table: Table) -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    for axes, agent in zip(figure.subplots(1, len(AGENTS), sharey=True), reversed(AGENTS), strict=True):
        for method, color in (RANDOM, "C1"), (DISCOVERED, "C0"):
            rows = [
                row[2:]
                for row in table.rows
                if list(row[:2]) == [DISPLAY_NAMES[agent], DISPLAY_NAMES[method]]
            ]
            episodes, steps, low, high, optimum = np.array(rows, float).T
            axes.plot(episodes, steps, marker=".", color=color, label=DISPLAY_NAMES[method])
            axes.fill_between(episodes, low, high, color=color, alpha=0.2, linewidth=0)
        axes.plot(episodes, optimum, "k:", label="optimum")
        axes.set(title=DISPLAY_NAMES[agent], xlabel="episode", yscale="log")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=ScalarFormatter())
        axes.minorticks_off()
    figure.supylabel("mean steps")
    axes.legend(frameon=False)
    return figure
