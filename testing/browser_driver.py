"""Runs the console, and drives it in Chromium with an audio file as the microphone."""

import json
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect, sync_playwright

from showsay.formats.media.audio import RATE_HZ
from testing.commands import SHOWSAY_EXECUTABLE
from testing.simulated_lessons import write_audio

TIMEOUT_MS = 180_000  # an edit retrains the learner, on cores that other tests share

expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def start_console(*options):
    """Run `showsay console`, and yield its JSON status line, with the `Popen` under "process"."""
    command = [SHOWSAY_EXECUTABLE, "console", "--port", "0", "--json", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline()) | {"process": process}
        finally:
            process.terminate()


@contextmanager
def launch_chromium(executable, microphone):
    """Yield a browser whose microphone replays the file `microphone` each time that it is opened."""
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={write_audio(microphone, np.zeros(RATE_HZ))}%noloop",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=flags)


class BrowserDriver:
    """A page of the console, which records its requests and JavaScript errors."""

    def __init__(self, browser, microphone, address, **options):
        options = {"viewport": {"width": 1280, "height": 860}, "ignore_https_errors": True} | options
        self.page = browser.new_context(base_url=address, **options).new_page()
        self.microphone, self.page_errors, self.requests = microphone, [], []
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.on("pageerror", self.page_errors.append)
        self.page.on("request", lambda request: self.requests.append(request.url))

    def open_page(self, path):
        self.page.goto(path)
        self.page.wait_for_function("window.did_handshake")
        return self.page

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def wait_for_jobs(self):
        expect(self.page.locator(".job")).to_be_hidden()

    @contextmanager
    def record_speech(self, samples, button):
        """Click `button`, play `samples` into the microphone while the body runs, and click Stop."""
        write_audio(self.microphone, np.pad(samples / np.abs(samples).max() / 2, (RATE_HZ // 4, 0)))
        self.click_button(button)
        self.page.get_by_role("button", name="Stop").wait_for()
        end_s = time.monotonic() + len(samples) / RATE_HZ + 0.5
        yield
        self.page.wait_for_timeout(1000 * max(end_s - time.monotonic(), 0))
        with self.page.expect_response("**/uploads/**"):
            self.click_button("Stop")

    def get_object(self, name):
        return self.page.get_by_role("application", name=name, exact=True)

    def get_screen_position(self, name):
        """Return the center of the object `name`, in screen pixels."""
        return np.array(self.get_object(name).evaluate("g => [g.getScreenCTM().e, g.getScreenCTM().f]"))

    def drag_object(self, name, offsets, seconds=1.3):
        """Drag the object `name` through `offsets`, in screen pixels from its start."""
        start, mouse = self.get_screen_position(name), self.page.mouse
        mouse.move(*start)
        mouse.down()
        for offset in offsets:
            mouse.move(*(start + offset))
            self.page.wait_for_timeout(1000 * seconds / len(offsets) / 2)
        mouse.up()

    def demonstrate_motion(self, meaning):
        """Drag the trajector through the motion of `meaning`: up, circle, onto or over."""
        name, steps = meaning["trajector"], np.linspace(0, 1, 24)[1:, None]
        if meaning["motion"] == "up":
            self.page.keyboard.down("Shift")
            self.drag_object(name, steps * [0, -90])
            self.page.keyboard.up("Shift")
        elif meaning["motion"] == "circle":
            self.drag_object(
                name, np.hstack([np.sin(2 * np.pi * steps), 0.66 * (1 - np.cos(2 * np.pi * steps))]) * 45
            )
        else:
            displacement = self.get_screen_position(meaning["landmark"]) - self.get_screen_position(name)
            overshoot = (
                0 if meaning["motion"] == "onto" else 1.3 * self.get_object(name).bounding_box()["width"]
            )
            self.drag_object(
                name,
                steps * (displacement + overshoot * displacement / np.linalg.norm(displacement / [1, 0.66])),
            )
