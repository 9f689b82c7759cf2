"""The console in real Chromium, with recordings for its microphone."""

import csv
import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from playwright.sync_api import expect

from showsay import connect
from showsay.console.review_client import ReviewClient
from showsay.formats.media.audio import read_audio
from testing.browser_driver import start_console
from testing.corpora import write_lesson

NAMES = {"cup": "<b>x</b>", "box": "=1+1", "penguin": "ပင်ဂွင်း", "elmo": "艾摩", "totoro": "トトロ"}


def download_text(driver, name):
    with driver.page.expect_download() as download:
        driver.click_button(f"Download {name}")
    return Path(download.value.path()).read_text("utf-8-sig")


def test_user_teaches_on_the_virtual_table_and_gives_a_command(track_lesson, create_driver, tmp_path):
    clips = {
        episode.meaning["motion"]: read_audio(episode.row["audio"])
        for episode in track_lesson.training_episodes
    }
    with start_console("--home", tmp_path) as console:
        driver = create_driver(console["address"])
        for path, hint in (
            ("/command", "Teach it some"),
            ("/lexicon", "Teach a few"),
            ("/episodes", "Record one"),
            ("/progress", "Teach ten"),
        ):
            driver.open_page(path)
            driver.expect_text(hint)
        page = driver.open_page("/")
        with driver.record_speech(clips["onto"], "Record an episode"):
            driver.demonstrate_motion({"trajector": "ball", "motion": "onto", "landmark": "box"})
        driver.expect_text("It now has 1.")
        with driver.record_speech(clips["up"], "Record an episode"):
            driver.get_object("can").focus()
            for _ in range(8):
                page.keyboard.press("Shift+ArrowUp", delay=60)
        driver.expect_text("It now has 2.")

        with connect(home=tmp_path) as learner:
            onto_details, up_details = (
                ReviewClient(learner).get_episode(episode.id) for episode in learner.episodes()
            )
        end_positions_m = {
            track.name: np.array(track.positions_m[-3:]) for track in onto_details.scene.tracks
        }
        assert np.allclose(end_positions_m["ball"] - end_positions_m["box"], [0, 0, 0.09], atol=0.015)
        assert (onto_details.episode.meaning["trajector"], up_details.episode.meaning["trajector"]) == (
            "ball",
            "can",
        )
        assert onto_details.speech.words

        driver.open_page("/command")
        with driver.record_speech(clips["up"], "Speak a command"):
            pass
        expect(page.locator(".verdict .chip.trajector")).to_contain_text("can")
        expect(page.locator(".badge")).to_have_text("Unsure")
        driver.click_button("Yes")
        expect(page.locator(".badge")).to_have_text("Understood")
        driver.expect_text("3 episodes")
        expect(page.get_by_role("button", name="Move the robot")).to_have_count(0)


def test_a_command_is_read_planned_and_corrected(create_driver, trained_console, track_lesson):
    driver, episode = (
        create_driver(trained_console.address),
        next(item for item in track_lesson.test_episodes if item.meaning["motion"] == "onto"),
    )
    page = driver.open_page("/command")
    page.get_by_role("tab", name="Scene from a file").click()
    page.get_by_label("Choose a scene").set_input_files(episode.row["tracks"])
    driver.expect_text("Now give a command")
    expect(page.get_by_role("button", name="Speak a command")).to_have_count(1)
    with driver.record_speech(read_audio(episode.row["audio"]), "Speak a command"):
        pass
    for role in "trajector", "landmark":
        expect(page.locator(f".verdict .chip.{role} .name")).to_have_text(episode.meaning[role])
    expect(page.locator(".word")).to_have_count(3)
    expect(page.locator(".path:not(.shadow)")).to_have_count(1)

    driver.click_button("Correct it")
    for role, other_role in ("trajector", "landmark"), ("landmark", "trajector"):
        page.get_by_role("combobox", name=role).click()
        page.get_by_role("option", name=episode.meaning[other_role], exact=True).click()
    driver.click_button("Teach it")
    expect(page.locator(".verdict .chip.trajector .name")).to_have_text(episode.meaning["landmark"])
    driver.expect_text("46 episodes")


def test_robot_moves_only_after_confirmation(create_driver, trained_console, track_lesson):
    driver, episode = (
        create_driver(trained_console.address),
        next(item for item in track_lesson.training_episodes if item.meaning["motion"] == "up"),
    )
    page = driver.open_page("/command")
    page.get_by_role("tab", name="Scene from a file").click()
    page.get_by_label("Choose a scene").set_input_files(episode.row["tracks"])
    driver.expect_text("Now give a command")
    page.get_by_label("Upload a command").last.set_input_files(episode.row["audio"])
    driver.click_button("Move the robot…")
    driver.click_button("Cancel")
    driver.expect_text("The move was not confirmed.")
    driver.click_button("Move the robot…")
    driver.click_button("Move")
    driver.expect_text("the robot keeps holding it")


def test_episode_is_labeled_deleted_and_restored_across_reloads(create_driver, trained_console):
    driver = create_driver(trained_console.address)
    page = driver.open_page("/episodes")
    page.locator(".list-row").nth(2).press("Enter")
    origin = page.locator(".list-row .origin").nth(2).inner_text()
    expect(page.locator(".detail h2")).to_have_text(origin)
    with connect(home=trained_console.home) as learner:
        before = learner.episodes()
        driver.click_button("Delete")
        driver.expect_text(f"Deleted {origin}")
        page.reload()
        driver.expect_text(f"{len(before) - 1} episodes, ")
        page.wait_for_function("window.did_handshake")
        driver.click_button("Undo")
        driver.expect_text(f"{len(before)} episodes, ")
        assert learner.episodes() == before

        page.locator(".list-row").filter(has=page.get_by_text(origin, exact=True)).click()
        expect(page.locator(".detail h2")).to_have_text(origin)
        page.get_by_role("combobox", name="motion").fill("wave")
        page.keyboard.press("Enter")
        driver.click_button("Save labels")
        driver.expect_text(f"Labelled {origin}")
        assert "wave" in [item.meaning["motion"] for item in learner.episodes()]
        driver.click_button("Undo")
        driver.expect_text("That was undone.")


def test_names_are_escaped_in_pages_and_downloads_at_tablet_width(create_driver, trained_console):
    driver = create_driver(trained_console.address, viewport={"width": 768, "height": 1024})
    page = driver.open_page("/lexicon")
    driver.click_button("Rename cup")
    page.get_by_role("textbox", name="Name").fill(NAMES["cup"])
    page.keyboard.press("Enter")
    driver.expect_text("cup is now called <b>x</b>.")
    with connect(home=trained_console.home) as learner:
        for concept, name in NAMES.items():
            learner.rename(concept, name)
    expect(page.get_by_role("button", name="Play clip 1 of トトロ")).to_be_visible()
    expect(page.get_by_role("heading", level=3).filter(has_text="<b>")).to_have_text("<b>x</b>")
    names = {row["name"] for row in csv.DictReader(io.StringIO(download_text(driver, "lexicon as CSV")))}
    assert names >= {"'=1+1", "<b>x</b>", "ပင်ဂွင်း"}

    driver.open_page("/progress")
    driver.click_button("Measure")
    figure = ElementTree.fromstring(download_text(driver, "confusion-matrix as SVG"))
    assert {"<b>x</b>", "=1+1"} & {item.text for item in figure.iter()}
    _, first, *_, last = csv.reader(io.StringIO(download_text(driver, "learning-curve as CSV")))
    assert float(first[1]) < 0.6 < float(last[1])
    for path, selector in (
        ("/", ".stage"),
        ("/command", ".stage"),
        ("/episodes", ".detail .waveform"),
        ("/lexicon", ".concept"),
        ("/progress", ".figure"),
    ):
        driver.open_page(path)
        page.locator(selector).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 768
        expect(page.locator("b")).to_have_count(0)


def test_uploaded_files_are_taught_unless_cancelled_or_invalid(
    create_driver, trained_console, track_lesson, tmp_path
):
    driver, lesson = create_driver(trained_console.address), tmp_path / "lesson"
    page = driver.open_page("/")
    page.get_by_role("tab", name="Lab camera").click()
    driver.expect_text("Start showsay run")
    page.get_by_role("tab", name="Files").click()
    with connect(home=trained_console.home) as learner:
        episode_count = learner.inspect().episodes
        page.get_by_label("Choose a folder").set_input_files(
            write_lesson(lesson, [track_lesson.circle_episodes[0].row])
        )
        driver.expect_text("is not among the files")
        page.get_by_label("Choose files").set_input_files(
            [path for item in track_lesson.test_episodes[-12:] for path in item.row.values()]
        )
        driver.expect_text("Teaching: ")
        page.locator(".job").get_by_role("button", name="Cancel").click()
        driver.expect_text("Teaching was cancelled.")
        assert learner.inspect().episodes == episode_count
    page.get_by_label("Choose files").set_input_files(list(track_lesson.circle_episodes[0].row.values()))
    driver.expect_text(f"Learned 1 new episode. It now has {episode_count + 1}.")


def test_browser_camera_and_microphone_record_an_episode(create_driver, trained_console, track_lesson):
    with connect(home=trained_console.home) as learner:
        driver, episode_count = create_driver(trained_console.address), learner.inspect().episodes
    driver.open_page("/").get_by_role("tab", name="My camera").click()
    driver.click_button("Turn the camera on")
    driver.page.wait_for_function("document.querySelector('video').videoWidth")
    expect(driver.page.get_by_role("button", name="Record an episode")).to_have_count(1)
    with driver.record_speech(read_audio(track_lesson.circle_episodes[1].row["audio"]), "Record an episode"):
        pass
    driver.expect_text(f"It now has {episode_count + 1}.")
    with connect(home=trained_console.home) as learner:
        details = ReviewClient(learner).get_episode(learner.episodes()[-1].id)
    assert len(details.glimpses) > 5
    assert len(details.speech.wav) > 32_000
