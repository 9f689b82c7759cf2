"""The console's figures as SVG, and their data tables. Templates escape every name."""

from showsay.client.answers import Concept
from showsay.reports import render_template
from showsay.v1.review_pb2 import Assessment

type Table = list[list[str | float]]

_NO_CONCEPT_LABEL = "(none)"


def render_mean_path(concept: Concept) -> str:
    """Return HTML that plots the mean path of the motion `concept`."""
    return render_template("mean_path.html", concept=concept)


def render_learning_curve(assessment: Assessment) -> str:
    """Return the learning curve of `assessment` as SVG."""
    return render_template("learning_curve.svg", curve=list(assessment.curve))


def build_curve_table(assessment: Assessment) -> Table:
    """Return a header, and a row for each point of `assessment`'s learning curve."""
    rows: Table = [[point.taught, point.right, point.understood, point.wrong] for point in assessment.curve]
    return [["episodes taught", "read rightly", "acted on", "acted on wrongly"], *rows]


def build_confusion_table(assessment: Assessment) -> Table:
    """Return `assessment`'s counts, with expected concepts as rows and recognized ones as columns."""

    def get_sort_key(kind: str, name: str) -> tuple[bool, str, str]:
        return (False, kind, name) if name else (True, "", _NO_CONCEPT_LABEL)

    counts: dict[tuple[object, object], int] = {}
    for confusion in assessment.confusions:
        cell = get_sort_key(confusion.kind, confusion.meant), get_sort_key(confusion.kind, confusion.heard)
        counts[cell] = counts.get(cell, 0) + confusion.times
    keys = sorted(
        {
            get_sort_key(confusion.kind, name)
            for confusion in assessment.confusions
            for name in (confusion.meant, confusion.heard)
        }
    )
    rows: Table = [
        [expected[2], *(counts.get((expected, recognized), 0) for recognized in keys)] for expected in keys
    ]
    return [["meant \\ heard", *(name for *_, name in keys)], *rows]


def render_confusion_matrix(table: Table) -> str:
    """Return a `table` from `build_confusion_table` as SVG."""
    return render_template("confusion_matrix.svg", rows=table[1:])
