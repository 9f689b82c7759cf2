import threading
from importlib import import_module

from google.protobuf import descriptor_pool
from prometheus_client import REGISTRY

from showsay.rpc.methods import STREAMING_METHODS, TRAINING_METHODS
from showsay.rpc.server.thread_pools import ServicePools

TRANSLATOR = "showsay.v1.TranslatorService"


def test_long_calls_are_in_the_contracts_and_include_all_that_stream_their_answers():
    import_module("showsay_ptmove.servicer")  # and with it every contract
    pool = descriptor_pool.Default()
    for service, method in TRAINING_METHODS | STREAMING_METHODS:
        methods = pool.FindServiceByName(service).methods_by_name
        assert method in methods
        assert {
            (service, descriptor.name) for descriptor in methods.values() if descriptor.server_streaming
        } <= TRAINING_METHODS | STREAMING_METHODS


def test_an_interactive_call_runs_while_training_fills_its_pools():
    pools, release = ServicePools("translator"), threading.Event()
    try:
        for method in "TrainText", "GroundEpisodes":
            thread_pool = pools.select_pool(TRANSLATOR, method, for_training=True)
            while not thread_pool.is_full:
                thread_pool.submit(release.wait)
        assert REGISTRY.get_sample_value("showsay_queue_depth", {"lane": "training"}) == 16
        assert (
            pools.select_pool(TRANSLATOR, "RecognizeSpeech", for_training=False).submit(int, "7").result(5)
            == 7
        )
    finally:
        release.set()
        pools.close()
