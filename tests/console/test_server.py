"""The console's access control, and its recovery from a server outage."""

from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect as open_socket

from showsay.rpc.server.service_process import ListenOptions, get_address_variable
from showsay.rpc.server.supervisor import Replica
from testing.browser_driver import start_console
from testing.commands import run_json_command
from testing.polling import find_free_port
from testing.service_processes import run_replicas
from tests.golden.commands import assert_released_keys


@pytest.fixture
def session():
    with requests.Session() as http_session:
        http_session.trust_env = False
        yield http_session


def test_cross_origin_requests_and_framing_are_rejected(session, tmp_path):
    with start_console("--home", tmp_path) as console:
        address, foreign_origin = console["address"], {"Origin": "http://elsewhere.example"}
        assert address.startswith("http://127.0.0.1:")
        assert "frame-ancestors 'none'" in session.get(address).headers["Content-Security-Policy"]
        for host in "elsewhere.example", "127.0.0.1.elsewhere.example:80", "":
            assert session.get(address, headers={"Host": host}).status_code == 403
        upload = f"{address}/uploads/a?name=a.wav"
        assert [
            session.put(upload, b"x", headers=item).status_code
            for item in (foreign_origin, {"Origin": address})
        ] == [403, 204]
        websocket_url = f"ws{address[4:]}/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
        with open_socket(websocket_url, origin=address, proxy=None) as websocket:
            assert "sid" in websocket.recv()
        with (
            pytest.raises(InvalidStatus, match="403"),
            open_socket(websocket_url, origin=foreign_origin["Origin"], proxy=None),
        ):
            pass


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_non_loopback_host_requires_tls_and_a_revocable_token(create_driver, session, tmp_path):
    with start_console("--home", tmp_path, "--host", "0.0.0.0") as console:
        assert_released_keys("console", console)
        address = console["address"]
        with pytest.raises(requests.ConnectionError):
            session.get(address.replace("https", "http"))
        assert session.put(f"{address}/uploads/a?name=a", b"x", verify=False).url == f"{address}/sign-in"
        driver = create_driver(address)
        page = driver.page
        page.goto("/lexicon")
        for token, outcome in (
            ("guess", "That token is wrong"),
            (Path(console["token"]).read_text().strip(), "Virtual table"),
        ):
            page.get_by_label("Token").fill(token)
            driver.click_button("Sign in")
            driver.expect_text(outcome)
        page.wait_for_function("window.did_handshake")
        run_json_command("pair", "--revoke", "console", "--home", tmp_path)
        driver.expect_text("Paste the console's token")


def test_page_and_queued_lesson_recover_after_a_server_outage(create_driver, tmp_path):
    port = find_free_port()
    (tmp_path / "lesson.csv").write_text("text,meaning\na b,X TRJ Y\n")
    with ExitStack() as stack, start_console("--server", f"127.0.0.1:{port}") as console:
        (translator,) = stack.enter_context(
            run_replicas([Replica("translator", tmp_path, {}, ListenOptions())])
        )

        def run_ptmove():
            return run_replicas(
                [
                    Replica(
                        "ptmove",
                        tmp_path / "home",
                        {get_address_variable("translator"): translator.address},
                        ListenOptions(port=port),
                    )
                ]
            )

        driver = create_driver(console["address"])
        with run_ptmove():
            driver.open_page("/progress")
            driver.expect_text("1 of 1 replica up")
            driver.expect_text("A replica is down")
        driver.expect_text("The server does not answer.")
        page = driver.open_page("/")
        page.get_by_role("tab", name="Files").click()
        page.get_by_label("Choose files").set_input_files(tmp_path / "lesson.csv")
        driver.expect_text("Waiting for the server")
        with run_ptmove():
            driver.expect_text("It now has 1.")
            page.locator(".error-banner").wait_for(state="hidden")
