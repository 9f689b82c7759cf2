"""Selected services as processes, and load generators."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import psutil

from showsay import ShowsayError
from showsay.rpc.server.service_process import ListenOptions, get_address_variable
from showsay.rpc.server.supervisor import Replica
from testing import corpora, text_corpora

_TICK_S = 0.02
_PERIOD_S = 0.1  # as Docker's --cpus: time that is not used within this is lost


@contextmanager
def run_replicas(replicas):
    """Start `replicas`, yield them once they are ready, and kill them on exit."""
    try:
        for replica in replicas:
            replica.start()
        for replica in replicas:
            replica.wait_until_ready()
        yield replicas
    finally:
        for replica in replicas:
            kill_replica(replica)


def kill_replica(replica):
    replica.process.kill()
    replica.process.wait()
    replica.process.stdin.close()


def start_workers(home, *names):
    return run_replicas([Replica(name, home, {}, ListenOptions()) for name in names])


@contextmanager
def start_ptmove(home, replicas, *, tls=False):
    """Yield a ptmove replica that uses the worker `replicas`."""
    addresses = {
        get_address_variable(name): "ipv4:"
        + ",".join(replica.address for replica in replicas if replica.service == name)
        for name in {replica.service for replica in replicas}
    }
    with run_replicas([Replica("ptmove", home, addresses, ListenOptions(tls=tls))]) as (replica,):
        yield replica


def write_text_lesson(directory, sentence_count, seed=0):
    pairs = text_corpora.generate_command_pairs(sentence_count, seed)
    return corpora.write_lesson(
        directory, [{"text": " ".join(text), "meaning": " ".join(meaning)} for text, meaning in pairs]
    )


@contextmanager
def generate_load(call, caller_count, pause_s=0):
    """Repeat `call(caller, number)` in threads. Yield a list of (end_s, duration_s), and one of errors."""
    timings, errors, stop_event, call_numbers = [], [], threading.Event(), count()

    def repeat(caller):
        stop_event.wait(pause_s * caller / caller_count)
        while not stop_event.is_set():
            started_s = time.monotonic()
            try:
                call(caller, next(call_numbers))
                timings.append((time.monotonic(), time.monotonic() - started_s))
            except ShowsayError as error:
                errors.append(error)
            stop_event.wait(pause_s)

    with ThreadPoolExecutor(caller_count) as pool:
        results = pool.map(repeat, range(caller_count))
        try:
            yield timings, errors
        finally:
            stop_event.set()
        list(results)


def get_cpu_time_s(replica):
    return sum(psutil.Process(replica.process.pid).cpu_times()[:2])


@contextmanager
def limit_cpu(replicas, cores):
    """Suspend each process whenever it has used more than `cores` of CPU time. This needs no privileges."""
    stop_event = threading.Event()

    def enforce_limit():
        processes = {replica: psutil.Process(replica.process.pid) for replica in replicas}
        credits_s, spent_s = (
            dict.fromkeys(replicas, 0),
            {replica: get_cpu_time_s(replica) for replica in replicas},
        )
        last_s = time.monotonic()
        while not stop_event.wait(_TICK_S):
            now_s = time.monotonic()
            earned_s, last_s = cores * (now_s - last_s), now_s
            for replica, process in processes.items():
                cost_s = sum(process.cpu_times()[:2]) - spent_s[replica]
                spent_s[replica] += cost_s
                credits_s[replica] = min(credits_s[replica] + earned_s - cost_s, cores * _PERIOD_S)
                process.resume() if credits_s[replica] > 0 else process.suspend()
        for process in processes.values():
            process.resume()

    with ThreadPoolExecutor(1) as pool:
        limiter = pool.submit(enforce_limit)
        try:
            yield
        finally:
            stop_event.set()
        limiter.result()
