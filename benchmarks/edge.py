"""Robot control on simulated input: python -m benchmarks.edge [arm|latency|stops] [TRIAL_COUNT].

The learner is taught 120 labelled episodes of Japanese and RGB-D. The trials have other scenes and voices.
"""

import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from showsay import connect
from showsay.edge.devices import Shot, Sound
from showsay.edge.devices.factory import Devices
from showsay.edge.devices.keyboard import Keyboard
from showsay.edge.moving import carry_out
from showsay.edge.robots.mujoco_arm import RigidBody, SimulatedArm
from showsay.edge.session.capture import Capture
from showsay.edge.session.command_loop import CommandLoop, CommandLoopOptions, warm_up_models
from showsay.formats.media.audio import RATE_HZ
from showsay.scene import Camera
from showsay.simulation.kinect_noise import Kinect
from showsay.simulation.language import generate_sentence
from showsay.simulation.lessons import LessonConfig, sample_scenarios, write_lesson
from showsay.simulation.plan_validation import find_plan_violation
from showsay.simulation.poses import compute_poses
from showsay.simulation.props import get_paper_props
from showsay.simulation.render import Renderer
from showsay.simulation.scenario import Scenario, sample_scenario
from showsay.simulation.speech_synthesis import synthesize_utterance
from testing.commands import TOOLS_DIRECTORY, start_server
from testing.fake_rosbridge import serve_fake_baxter
from testing.robot_plans import build_straight_plan, write_robot_file

CACHE_DIRECTORY = TOOLS_DIRECTORY / "bench/edge"
FLAT_TOPPED = {"lunchbox", "box", "accessory-box", "cup"}
FOOT_M = [[0.02 * np.cos(angle), 0.02 * np.sin(angle), 0] for angle in np.arange(6) * np.pi / 3]
SEED = 202


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    yaws: np.ndarray
    speech: np.ndarray
    rgb: np.ndarray  # seven frames of the static scene, with independent noise
    depth_mm: np.ndarray

    @property
    def can_rest(self):
        """Whether the goal is stable: a rigid object cannot rest on a round toy."""
        return self.scenario.meaning["motion"] != "onto" or self.scenario.meaning["landmark"] in FLAT_TOPPED


@cache
def get_trained_home():
    if not (CACHE_DIRECTORY / "taught").exists():
        write_lesson(
            CACHE_DIRECTORY / "lesson", sample_scenarios(120, 11), LessonConfig("ja", fps=10), resume=True
        )
        with connect(home=CACHE_DIRECTORY / "home") as learner:
            learner.teach(CACHE_DIRECTORY / "lesson")
        (CACHE_DIRECTORY / "taught").touch()
    return CACHE_DIRECTORY / "home"


def load_trial(index):
    rng, path = np.random.default_rng([SEED, index]), CACHE_DIRECTORY / f"trials/{SEED}-{index}.npz"
    scenario = sample_scenario(rng)
    if not path.exists():
        table, kinect = Renderer(scenario, Camera(), with_teacher=False), Kinect(Camera(), rng)
        frames = [kinect.capture_frame(view, 0) for view in [table.render_view(0)] * 7]
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(
            path,
            yaws=[compute_poses(scenario, 0)[name].yaw_rad for name in scenario.starts_m],
            speech=synthesize_utterance(generate_sentence(scenario.meaning, "ja", rng)[0], "ja", rng),
            rgb=[frame.rgb for frame in frames],
            depth_mm=[np.rint(frame.depth_m * 1000).astype(np.uint16) for frame in frames],
        )
    return Trial(scenario, **np.load(path))


def find_execution_error(trial, plan):
    """Execute `plan` in MuJoCo, and return why the result is wrong, or None.

    The arm plans from the perceived scene. Each body is its true convex hull, with a small flat base.
    """
    if plan.status != "understood":
        return "not understood"
    scenario, bodies = trial.scenario, {}
    for key, ((name, center_m), yaw) in enumerate(zip(scenario.starts_m.items(), trial.yaws, strict=True)):
        corners_m = np.vstack([get_paper_props()[name].body.hull_m, FOOT_M]) - [
            0,
            0,
            get_paper_props()[name].height_m / 2,
        ]
        bodies[key] = RigidBody(center_m, Rotation.from_euler("z", yaw).apply(corners_m))
    planned_m, positions_m = scenario.from_camera(plan.path[:, 1:]), []
    path_center_m = (planned_m.min(axis=0) + planned_m.max(axis=0)) / 2
    arm = SimulatedArm(bodies, path_center_m, np.linalg.inv(scenario.world_to_camera))
    arm.on_tick = lambda: positions_m.append([arm.get_body_position(key) for key in bodies])
    if (outcome := carry_out(plan, arm, confirm=bool)).reason:
        return outcome.words
    for joints in [arm.state().joints] * 100:
        arm.send(joints)
    tracks_m = dict(zip(scenario.starts_m, np.swapaxes(positions_m, 0, 1), strict=True))
    path_m = tracks_m.pop(scenario.meaning["trajector"])
    if any(np.linalg.norm(track_m[-1] - track_m[0]) > 0.02 for track_m in tracks_m.values()):
        return "moves another object"
    if (outcome.result == "holding") != (scenario.meaning["motion"] == "up"):
        return f"ends {outcome.result}"
    return find_plan_violation(scenario, path_m)


def score_simulated_arm(trial_count=50):
    """Execute spoken commands with physics, and score the objects' final positions."""

    def plan_trial(trial):
        return trial, learner.do(trial.speech, trial.rgb, depth=trial.depth_mm, rate_hz=RATE_HZ)

    error_counts = {True: Counter(), False: Counter()}
    with connect(home=get_trained_home()) as learner:
        for trial, plan in learner.each(plan_trial, map(load_trial, range(trial_count))):
            error_counts[trial.can_rest][find_execution_error(trial, plan)] += 1
    for can_rest, title in (True, "Feasible commands"), (False, "Onto a round toy"):
        errors = error_counts[can_rest]
        total, correct_count = errors.total(), errors.pop(None, 0)
        print(f"{title}: {correct_count} of {total} correct. {dict(errors)}")


class ScriptedDevices:
    """A camera, microphone, button and reporter that replay each trial in real time, at 30 fps."""

    def __init__(self, trials, pause_s):
        self.trials, self.answers, self.start_s = trials, [], time.monotonic()
        pause_samples, lead_samples = round(pause_s * RATE_HZ), RATE_HZ // 2
        chunks = [
            np.zeros(RATE_HZ),
            *(np.pad(trial.speech, (lead_samples, pause_samples)) for trial in trials),
        ]
        self.bounds_s = self.start_s + np.cumsum([len(chunk) for chunk in chunks]) / RATE_HZ
        self.button_intervals_s = np.column_stack(
            [self.bounds_s[:-1] + lead_samples / RATE_HZ, self.bounds_s[1:] - pause_s]
        )
        self.samples = np.concatenate(chunks)
        self.samples += np.random.default_rng(0).normal(0, 0.003, len(self.samples))

    def is_down(self):
        return np.searchsorted(self.button_intervals_s.ravel(), time.monotonic()) % 2 == 1

    def shots(self):
        for index in count():
            time.sleep(max((time_s := self.start_s + index / 30) - time.monotonic(), 0))
            trial = self.trials[np.searchsorted(self.bounds_s[1:-1], time_s)]
            yield Shot(time_s, trial.rgb[index % 7], trial.depth_mm[index % 7], Camera())

    def sounds(self):
        for offset in range(0, len(self.samples), 320):
            sound = Sound(self.start_s + offset / RATE_HZ, self.samples[offset : offset + 320], RATE_HZ)
            time.sleep(max(sound.end_s - time.monotonic(), 0))
            yield sound

    def report_plan(self, plan, seconds):
        self.answers.append((plan, time.monotonic(), seconds))

    def emit_event(self, event, message, metadata=None):
        if event != "ready":
            print(message)

    def report_level(self, *_):
        pass


def measure_latency(trial_count=14):
    """Time from the end of a command to its path, through `showsay up`, while VGA RGB-D streams."""
    trials = [load_trial(index) for index in range(trial_count)]
    # A command that follows a question may be learned as a correction, so use a copy of the store.
    with (
        tempfile.TemporaryDirectory() as directory,
        start_server(shutil.copytree(get_trained_home(), Path(directory, "home"))) as server,
        connect(server["address"]) as learner,
    ):
        warm_up_models(learner)
        for hands_free in False, True:
            devices = ScriptedDevices(trials, pause_s=1.0 if hands_free else 0.5)
            with Capture(Devices(devices, devices), devices) as capture:
                command_loop = CommandLoop(
                    learner, capture, Keyboard(), devices, CommandLoopOptions(hands_free, should_learn=False)
                )
                command_loop.run()
            plans, planned_s, latencies_s = zip(*devices.answers, strict=True)
            trial_indices = np.searchsorted(devices.bounds_s[1:-1], np.subtract(planned_s, latencies_s))
            correct_count = sum(
                plan.path is not None and plan.meaning == trials[index].scenario.meaning
                for plan, index in zip(plans, trial_indices, strict=True)
            )
            fps = command_loop.uplink.frame_count / (devices.bounds_s[-1] - devices.start_s)
            mode = "Hands-free" if hands_free else "Push-to-talk"
            print(f"{mode}: {correct_count} of {trial_count} correct, {fps:.1f} frames/s")
            if hands_free:
                last_voiced_samples = [
                    np.flatnonzero(np.abs(trial.speech) > 0.1 * np.abs(trial.speech).max())[-1]
                    for trial in trials
                ]
                ends_s = (devices.button_intervals_s[:, 0] + np.divide(last_voiced_samples, RATE_HZ))[
                    trial_indices
                ]
                _print_ms("end of speech to its detection", np.subtract(planned_s, latencies_s) - ends_s)
                _print_ms("detection to path", latencies_s)
            else:
                _print_ms("release to path", planned_s - devices.button_intervals_s[trial_indices, 1])


def measure_stop_times(trial_count=1):
    """Time from each cause to the fake Baxter's last movement, in the middle of its approach."""
    causes = {
        "Ctrl-C": lambda baxter: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT),
        "connection closed": lambda baxter: baxter.disconnect_clients(),
        "connection silent both ways": lambda baxter: vars(baxter).update(
            drops_outgoing=True, drops_incoming=True
        ),
        "feedback lost": lambda baxter: setattr(baxter, "drops_outgoing", True),
        "e-stop reported (the fake does not brake)": lambda baxter: setattr(baxter, "stopped", True),
    }
    for name, cause in causes.items():
        _print_ms(name, [_measure_stop_s(cause) for _ in range(trial_count)])


def _measure_stop_s(cause):
    with serve_fake_baxter() as baxter, tempfile.TemporaryDirectory() as directory:
        caused_s = []

        def trigger_cause():
            if len(baxter.commands) == 30:
                caused_s.append(time.monotonic())
                cause(baxter)

        baxter.on_command, baxter.joints[0] = trigger_cause, -0.3
        with suppress(KeyboardInterrupt):
            carry_out(
                build_straight_plan([0.12, 0, 0]), write_robot_file(Path(directory), baxter.url), confirm=bool
            )
        time.sleep(0.4)
        return max(baxter.last_motion_s - caused_s[0], 0)


def _print_ms(title, seconds):
    median, p95, maximum = np.percentile(seconds, [50, 95, 100]) * 1000
    print(f"  {title}: median {median:.0f} ms, 95th percentile {p95:.0f} ms, maximum {maximum:.0f} ms")


BENCHMARKS = {"arm": score_simulated_arm, "latency": measure_latency, "stops": measure_stop_times}

if __name__ == "__main__":
    for name in sys.argv[1:2] or BENCHMARKS:
        BENCHMARKS[name](*map(int, sys.argv[2:]))
