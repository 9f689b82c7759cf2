"""The console in real Chromium, on simulated speech.

python -m benchmarks.console [walkthrough pages]

`walkthrough` teaches on the virtual table, gives commands, and takes the README's screenshot.
`pages` times each page with 1,000 episodes.
"""

import shutil
import sys
import time
from itertools import cycle, permutations
from pathlib import Path
from statistics import median

import numpy as np

from showsay import connect
from showsay.console.stage_objects import DEFAULT_OBJECTS
from showsay.simulation.speech_synthesis import synthesize_utterance
from testing import simulated_lessons
from testing.browser_driver import BrowserDriver, launch_chromium, start_console
from testing.commands import TOOLS_DIRECTORY, run_benchmarks
from testing.teaching import teach_episodes

SCREENSHOT_PATH = Path(__file__).resolve().parents[1] / "docs/console.png"
NOUNS = {"ball": "ボール", "box": "はこ", "can": "かんづめ", "cone": "とんがり"}
SENTENCES = {
    "up": "{trajector}をもちあげて",
    "circle": "{trajector}をまわして",
    "onto": "{trajector}を{landmark}にのせて",
    "over": "{trajector}に{landmark}をとびこえさせて",
}
PAGE_SELECTORS = {
    "/": ".stage",
    "/command": ".stage",
    "/lexicon": ".concept",
    "/episodes": ".detail .stage",
    "/progress": ".service",
}
EPISODE_COUNT, COMMAND_COUNT = 36, 16


def synthesize_command(meaning, rng):
    return synthesize_utterance(
        SENTENCES[meaning["motion"]].format_map({role: NOUNS.get(name) for role, name in meaning.items()}),
        "ja",
        rng,
    )


def generate_meanings(rng):
    pairs = list(permutations(stage_object.id for stage_object in DEFAULT_OBJECTS))
    for motion in cycle(SENTENCES):
        trajector, landmark, *_ = pairs[rng.integers(len(pairs))]
        yield {"trajector": trajector, "motion": motion} | (
            {"landmark": landmark} if "{landmark}" in SENTENCES[motion] else {}
        )


def speak_command(driver, meaning, rng):
    """Speak `meaning` into the console, and return the status and concept names that it shows."""
    verdict = driver.page.locator(".verdict")
    verdict.evaluate_all("elements => elements.forEach(element => element.classList.remove('verdict'))")
    with driver.record_speech(synthesize_command(meaning, rng), "Speak a command"):
        pass
    return verdict.locator(".badge").inner_text(), verdict.locator(".chip .name").all_inner_texts()


def run_walkthrough(directory):
    rng, microphone = np.random.default_rng(0), directory / "microphone.wav"
    meanings = generate_meanings(rng)
    lesson = [(meaning := next(meanings), synthesize_command(meaning, rng)) for _ in range(EPISODE_COUNT)]
    with (
        start_console("--home", directory / "home") as console,
        launch_chromium(shutil.which("chromium"), microphone) as browser,
    ):
        driver = BrowserDriver(browser, microphone, console["address"], device_scale_factor=1.25)
        page, started_s = driver.open_page("/"), time.monotonic()
        for meaning, samples in lesson:
            with driver.record_speech(samples, "Record an episode"):
                driver.demonstrate_motion(meaning)
            page.wait_for_timeout(1000)
        driver.wait_for_jobs()
        teaching_s = time.monotonic() - started_s
        with connect(home=directory / "home") as learner:
            learned_motions = [episode.meaning.get("motion") for episode in learner.episodes()]
            for index, motion in enumerate(SENTENCES):
                concepts = learned_motions[index :: len(SENTENCES)]
                learner.rename(max(concepts, key=concepts.count), motion)
        driver.expect_text(f"{EPISODE_COUNT} episodes")
        driver.open_page("/command")
        commands = [next(meanings) for _ in range(COMMAND_COUNT)]
        answers = [speak_command(driver, meaning, rng) for meaning in commands]
        correct = [
            names == list(meaning.values()) for meaning, (_, names) in zip(commands, answers, strict=True)
        ]
        accepted = [
            is_correct
            for is_correct, (status, _) in zip(correct, answers, strict=True)
            if status == "Understood"
        ]
        print(
            f"Virtual table (simulated voice): {EPISODE_COUNT} episodes taught in {teaching_s:.0f} s;"
            f" {sum(correct)} of {COMMAND_COUNT} commands correct; {len(accepted)} understood,"
            f" of which {accepted.count(False)} wrong"
        )
        driver.click_button("Shuffle")
        speak_command(driver, {"trajector": "ball", "motion": "over", "landmark": "can"}, rng)
        page.get_by_role("slider", name="Time").fill("1.5")
        page.wait_for_timeout(1000)
        page.evaluate("document.activeElement.blur()")
        page.screenshot(path=SCREENSHOT_PATH)


def time_pages(directory):
    home, microphone = TOOLS_DIRECTORY / "bench/console-1000", directory / "microphone.wav"
    with connect(home=home) as learner:
        if not learner.inspect().episodes:
            teach_episodes(
                learner, simulated_lessons.build_track_episodes(directory / "lesson", 1000, seed=7)
            )
    with (
        start_console("--home", home) as console,
        launch_chromium(shutil.which("chromium"), microphone) as browser,
    ):
        page = BrowserDriver(browser, microphone, console["address"]).page
        for path, selector in PAGE_SELECTORS.items():
            times_s = []
            for _ in range(8):
                started_s = time.perf_counter()
                page.goto(path, wait_until="commit")
                page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
                times_s.append(time.perf_counter() - started_s)
                page.wait_for_timeout(1500)
            first_s, *later_s = times_s
            print(
                f"{path} with 1,000 episodes (simulated): {median(later_s):.2f} s,"
                f" at worst {max(later_s):.2f} s; first visit {first_s:.2f} s"
            )


if __name__ == "__main__":
    run_benchmarks({"walkthrough": run_walkthrough, "pages": time_pages}, sys.argv[1:])
