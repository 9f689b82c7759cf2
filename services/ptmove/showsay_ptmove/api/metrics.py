"""ptmove's Prometheus metrics."""

from prometheus_client import Counter, Gauge

from showsay.domain.meaning import Status
from showsay_ptmove.domain.answers import Answer

STORE_FREE_BYTES = Gauge("showsay_store_free_bytes", "Free space on the store's disk.")
_ANSWERS = Counter("showsay_answers", "Spoken commands, by how well they were understood.", ["status"])
# Created at import, so that every status is exported from the start.
_ANSWERS_BY_STATUS = {status: _ANSWERS.labels(status.value) for status in Status}


def count_answer(answer: Answer) -> None:
    """Count the `answer` to a spoken command."""
    _ANSWERS_BY_STATUS[answer.status].inc()
