import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from testing.browser_driver import BrowserDriver, launch_chromium, start_console
from tests.conftest import require_program


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    microphone = tmp_path_factory.mktemp("microphone") / "input.wav"
    with launch_chromium(require_program("chromium"), microphone) as instance:
        yield instance, microphone


@pytest.fixture
def create_driver(browser):
    """Return a factory of drivers. No page may raise an error or contact another host."""
    drivers = {}

    def add_driver(address, **options):
        drivers[driver := BrowserDriver(*browser, address, **options)] = address
        return driver

    yield add_driver
    for driver, address in drivers.items():
        driver.page.context.close()
        assert not driver.page_errors
        assert all(url.startswith((address, "data:", "blob:")) for url in driver.requests)


@dataclass(frozen=True)
class Console:
    address: str
    home: Path


@pytest.fixture(scope="module")
def trained_console(track_lesson, tmp_path_factory):
    """A console on a copy of `track_lesson`'s store, with the simulated arm."""
    home = shutil.copytree(track_lesson.home, tmp_path_factory.mktemp("console") / "home")
    with start_console("--home", home, "--robot", "sim") as server:
        yield Console(server["address"], home)
