from showsay.errors import MissingContentError
from showsay_ptmove.domain.learner_state import ModelBlob
from showsay_ptmove.workers.model_transfer import ModelTransfer

MODEL = ModelBlob.from_bytes(b"weights")


def send_to_replicas(has_model, call_count):
    """Call replicas round-robin, and return whether each message carried the model's content."""
    carried_content = []

    def send(message):
        replica = len(carried_content) % len(has_model)
        carried_content.append(bool(message.content))
        has_model[replica] |= bool(message.content)
        if not has_model[replica]:
            raise MissingContentError(message.sha256)

    transfer = ModelTransfer()
    for _ in range(call_count):
        transfer.call(MODEL, send)
    return carried_content


def test_a_cached_model_is_sent_by_digest():
    assert send_to_replicas([True], 2) == [False, False]


def test_a_cache_miss_sends_the_content_until_every_replica_has_it():
    assert send_to_replicas([False] * 3, 11) == [False] + [True] * 9 + [False] * 2
