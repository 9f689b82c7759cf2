"""Writes the tables and curves as files, and as one page."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from showsay.experiments.figures import write_svg
from showsay.experiments.seq2seq.paper import CONDITIONS, DIRECTIONS
from showsay.experiments.seq2seq.results import build_tables
from showsay.experiments.seq2seq.run import ExperimentResults
from showsay.experiments.tables import Table
from showsay.reports import write_page


def write_report(output_directory: Path, results: ExperimentResults) -> tuple[Path, list[Table]]:
    """Write the report of `results` to `output_directory`, and return the page's path and the tables."""
    tables = build_tables(results)
    figures = {}
    for table in tables:
        table.write(output_directory)
        if plot := {"episodes": _plot_accuracy_curve, "training": _plot_training_loss}.get(table.name):
            figures[table.name] = write_svg(output_directory / f"{table.name}.svg", partial(plot, table))
    write_page(
        output_directory / "report.html", "seq2seq.html", results=results, tables=tables, figures=figures
    )
    return (output_directory / "report.html").absolute(), tables


def _plot_accuracy_curve(table: Table) -> Figure:
    figure = Figure((6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    sizes, *columns = (list(column) for column in zip(*table.rows, strict=True))
    for engine, values in zip(table.header[1:], columns, strict=True):
        if None not in values:
            axes.plot(sizes, values, marker="o", label=engine)
    axes.set(xscale="log", xlabel="episodes taught", ylabel="exact meaning", ylim=(0, 1.03))
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()
    axes.legend(frameon=False)
    return figure


def _plot_training_loss(table: Table) -> Figure:
    curves = defaultdict(list)
    for condition, engine, to, *point in table.rows:
        curves[condition, to, engine].append(point)
    conditions = [condition for condition in CONDITIONS if any(key[0] == condition for key in curves)]
    figure = Figure((3.4 * len(conditions) + 0.5, 5), layout="constrained")
    grid = figure.subplots(len(DIRECTIONS), len(conditions), squeeze=False, sharey=True)
    for (condition, to, engine), points in curves.items():
        if condition in conditions:
            axes = grid[DIRECTIONS.index(str(to)), conditions.index(str(condition))]
            axes.plot(*zip(*points, strict=True), marker=".", label=engine)
            axes.set(title=f"to {to}, {condition}", yscale="log")
    figure.supxlabel("epochs")
    figure.supylabel("held-out loss, nats a token")
    grid[0, 0].legend(frameon=False)
    return figure
