"""Authentication, limits and the model allowlist of a server that requires pairing."""

import json
import time
from dataclasses import replace
from queue import SimpleQueue

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from showsay import BadInputError, Typewriter, UnreachableError, connect
from showsay.config.limits import MAX_MESSAGE_BYTES
from showsay.errors import OverloadedError, UnpairedError
from showsay.rpc.auth.key_store import KeyStore
from showsay.rpc.auth.model_allowlist import ModelAllowlist
from showsay.rpc.auth.pairing_file import SERVER_NAME, Pairing
from showsay.rpc.channel import open_channel
from showsay.rpc.error_mapping import translate_rpc_errors
from showsay.rpc.server.service_process import ListenOptions
from showsay.rpc.server.supervisor import Replica
from showsay.v1 import ptmove_pb2 as pb
from showsay.v1.episode_pb2 import Settings
from showsay.v1.ptmove_pb2_grpc import PtmoveServiceStub
from testing.commands import run_json_command
from testing.polling import wait_until
from testing.service_processes import run_replicas, start_ptmove, write_text_lesson
from tests.conftest import run_cli


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start_ptmove(tmp_path_factory.mktemp("edge"), [], tls=True) as replica:
        yield replica


@pytest.fixture
def pairing(server):
    return Pairing.from_file(KeyStore(server.home).local_file)


def list_episodes(channel, **options):
    with channel, translate_rpc_errors("It"):
        return PtmoveServiceStub(channel).ListEpisodes(pb.ListEpisodesRequest(), **options)


@pytest.mark.parametrize(
    ("host", "expected"), [("127.0.0.1", False), ("::1", False), ("0.0.0.0", True), ("::", True)]
)
def test_any_address_beyond_loopback_needs_pairing(host, expected):
    assert ListenOptions(host).needs_pairing == expected


def test_a_pairing_file_is_private_works_and_stops_working_when_revoked(server, tmp_path):
    (created,) = run_json_command(
        "pair", "--home", server.home, "--address", server.address, "--out", file := tmp_path / "r"
    )
    assert file.stat().st_mode & 0o077 == 0
    assert all(
        Pairing.from_file(file).token not in str(path.read_bytes()) for path in server.home.rglob("*.*")
    )
    assert run_cli("pair", created["name"], "--home", server.home, "--out", "-").returncode == 2
    with connect(file) as learner:
        assert learner.episodes() == []
        run_json_command("pair", "--revoke", created["name"], "--home", server.home)
        with pytest.raises(UnpairedError, match="revoked"):
            learner.episodes()
    assert [entry["name"] for entry in run_json_command("pair", "--list", "--home", server.home)] == ["local"]


def test_revoking_a_token_ends_its_open_stream(server):
    key_store, chunks = KeyStore(server.home), SimpleQueue()
    with open_channel(key_store.issue_token("streamer", server.address)) as channel:
        upload = PtmoveServiceStub(channel).UploadFiles.future(iter(chunks.get, None))
        chunks.put(chunk := pb.UploadFilesRequest(sha256="0" * 64, piece=b"x"))
        wait_until(lambda: any((server.home / "incoming").iterdir()))
        key_store.revoke_token("streamer")
        chunks.put(chunk)
        assert upload.exception(10).code() is grpc.StatusCode.UNAUTHENTICATED
        chunks.put(None)


def test_no_token_a_wrong_token_plaintext_and_another_servers_certificate_are_refused(pairing, tmp_path):
    def open_channel_without_token():
        options = ("grpc.ssl_target_name_override", SERVER_NAME), ("grpc.enable_http_proxy", 0)
        return grpc.secure_channel(
            pairing.address, grpc.ssl_channel_credentials(pairing.certificate.encode()), options
        )

    list_episodes(open_channel(pairing))
    for channel in open_channel_without_token(), open_channel(replace(pairing, token="wrong")):
        with pytest.raises(UnpairedError):
            list_episodes(channel)
    with open_channel_without_token() as channel, pytest.raises(UnpairedError), translate_rpc_errors("It"):
        health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    for server in (
        pairing.address,
        replace(pairing, certificate=KeyStore(tmp_path).load_identity()[1].decode()),
    ):
        with pytest.raises(UnreachableError):
            list_episodes(open_channel(server))


@pytest.mark.parametrize("content", ["", "[]", '{"address": 1, "certificate": 2, "token": 3}', None])
def test_an_invalid_pairing_file_is_bad_input(tmp_path, content):
    if content is not None:
        (tmp_path / "a.pairing").write_text(content)
    with pytest.raises(BadInputError, match="pairing file"):
        connect(tmp_path / "a.pairing")


def test_an_oversized_message_is_rejected_and_the_server_stays_available(pairing):
    with (
        open_channel(pairing) as channel,
        pytest.raises(BadInputError, match="256 MiB"),
        translate_rpc_errors("It"),
    ):
        channel.unary_unary("/showsay.v1.PtmoveService/Understand")(bytes(MAX_MESSAGE_BYTES + 1))
    list_episodes(open_channel(pairing))


def test_every_method_rejects_a_model_path_or_name_outside_the_allowlist(server, tmp_path):
    samples, lesson = np.ones(16000, np.float32), write_text_lesson(tmp_path, 2)
    with connect(KeyStore(server.home).local_file) as learner:
        for call in (
            lambda name: learner.teach(lesson, encoder=name),
            lambda name: learner.teach(lesson, image_encoder=name),
            lambda name: learner.transcribe(samples, rate_hz=16000, typewriter=Typewriter(model=name)),
            lambda name: list(learner.transcribe_live([samples], 16000, typewriter=Typewriter(model=name))),
            lambda name: learner.segment(samples, rate_hz=16000, encoder=name),
            lambda name: learner.babble(
                samples, list("abcdef"), rate_hz=16000, listener=Typewriter(model=name)
            ),
        ):
            for name in str(tmp_path), "someone/something":
                with pytest.raises(BadInputError, match="not allowed here"):
                    call(name)


def test_the_allowlist_accepts_listed_names_and_direct_children_of_listed_directories():
    allowlist = ModelAllowlist(["/models/", " lab/encoder", ""])
    for name in "/models/mine", "/models", "lab/encoder", "mfcc", "openai/whisper-tiny", "":
        allowlist.validate_message(Settings(speech_encoder=name))
    for name in (
        "/models/..",
        "/models/a/../../b",
        "/models/a/b",
        "/modelsx",
        "mine",
        "lab/encoder/x",
        "/",
        ".",
    ):
        with pytest.raises(BadInputError):
            allowlist.validate_message(Settings(speech_encoder=name))


def test_overload_is_rejected_immediately_and_does_not_affect_other_methods(server, pairing):
    request_queue = SimpleQueue()
    with open_channel(pairing) as channel:
        stub = PtmoveServiceStub(channel)
        uploads = [stub.UploadFiles.future(iter(request_queue.get, None)) for _ in range(400)]
        try:
            wait_until(lambda: any(upload.done() for upload in uploads), timeout_s=10)
            started_s = time.monotonic()
            with pytest.raises(OverloadedError, match="overloaded"), translate_rpc_errors("It"):
                stub.UploadFiles(iter([]))
            list_episodes(open_channel(pairing))
            assert time.monotonic() - started_s < 3
        finally:
            for _ in uploads:
                request_queue.put(None)
        wait_until(lambda: stub.UploadFiles(iter([])) is not None, grpc.RpcError)


def test_the_log_is_json_with_the_callers_request_id_and_no_token(tmp_path, capfd):
    with run_replicas([Replica("ptmove", tmp_path, {"SHOWSAY_LOG": "debug"}, ListenOptions(tls=True))]):
        pairing = Pairing.from_file(KeyStore(tmp_path).local_file)
        for request_id in "abc-1", 'x", "level": "forged':
            list_episodes(open_channel(pairing), metadata=[("x-request-id", request_id)])
        with pytest.raises(UnpairedError):
            list_episodes(open_channel(replace(pairing, token=pairing.token + "x")))
    log = capfd.readouterr().err
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert [line["code"] for line in lines] == ["OK", "OK", "UNAUTHENTICATED"]
    assert lines[0]["request_id"] == "abc-1"
    assert pairing.token not in log
    assert "forged" not in log
