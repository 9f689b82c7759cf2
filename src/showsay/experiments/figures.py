"""Writes a report's figures as SVG, in one style."""

from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure


def write_svg(path: Path, build_figure: Callable[[], Figure]) -> bytes:
    # A fixed salt and no date, so that equal results give equal files.
    """Write the figure from `build_figure` to `path`, and return the file's content."""
    with mpl.rc_context({"svg.hashsalt": "showsay", "axes.spines.top": False, "axes.spines.right": False}):
        build_figure().savefig(path, format="svg", metadata={"Date": None})
    return path.read_bytes()
