"""Animates episodes side by side: the robot's path, and the segments that it played last."""

from collections.abc import Mapping
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from showsay.arrays import Floats
from showsay.experiments.babble.run import Episode

_WIDTH, _HEIGHT, _LOG_WIDTH = 560, 400, 230  # of a panel, and of its log of played segments
_MAX_FRAMES, _FULL_RATE_STEPS, _LOG_LINES = 90, 30, 14
_FRAME_MS, _PAUSE_MS = 160, 1500
_PROJECTION = np.array([(0.87, 0.35), (0.62, -0.42), (0, -1)])  # where x, y and z point on the page
_TEXT_COLOR, _MUTED_COLOR, _AXIS_COLOR, _TRAIL_COLOR, _GOOD_COLOR, _BAD_COLOR = (
    "#1c2430",
    "#566173",
    "#c9d0db",
    "#1f62d0",
    "#17693a",
    "#b3261e",
)


def animate_episodes(episodes: Mapping[str, Episode]) -> bytes:
    """Return a looping WebP with a panel for each of `episodes`, which are keyed by title.

    The first steps take one frame each. The rest of a long episode is subsampled.
    """
    max_steps = max(episode["steps"] for episode in episodes.values())
    frames = []
    for frame_index in range(min(max_steps, _MAX_FRAMES) + 1):
        frames.append(Image.new("RGB", (_WIDTH * len(episodes), _HEIGHT), "white"))
        for panel_index, (title, episode) in enumerate(episodes.items()):
            excess_steps = episode["steps"] - _MAX_FRAMES
            skipped_steps = (
                max(frame_index - _FULL_RATE_STEPS, 0)
                * max(excess_steps, 0)
                // (_MAX_FRAMES - _FULL_RATE_STEPS)
            )
            frames[-1].paste(
                _draw_panel(title, episode, min(frame_index + skipped_steps, episode["steps"])),
                (_WIDTH * panel_index, 0),
            )
    durations_ms = [_FRAME_MS] * (len(frames) - 1) + [_PAUSE_MS]
    frames[0].save(
        buffer := BytesIO(), "WEBP", save_all=True, append_images=frames[1:], duration=durations_ms, method=0
    )
    return buffer.getvalue()


def _draw_panel(title: str, episode: Episode, step: int) -> Image.Image:
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    draw, large_font, small_font = (
        ImageDraw.Draw(image),
        ImageFont.load_default(18),
        ImageFont.load_default(14),
    )
    path = np.array(episode["path"], float)
    extent = np.abs(path).max()
    axes = np.stack([-extent * np.eye(3), extent * np.eye(3)], axis=1)
    scale = (_WIDTH - _LOG_WIDTH - 40) / 2 / max(np.abs(path @ _PROJECTION).max(), extent)

    def project_points(points: Floats) -> list[float]:
        center = np.array([(_WIDTH - _LOG_WIDTH) / 2, _HEIGHT / 2 + 28])
        return list((center + scale * points @ _PROJECTION).ravel().tolist())

    for name, ends in zip("xyz", axes, strict=True):
        draw.line(project_points(ends), _AXIS_COLOR)
        x, y = project_points(1.06 * ends[1])
        draw.text((x, y), name, _MUTED_COLOR, small_font, anchor="mm")
    draw.line(project_points(path[step] * np.array([(1, 1, 1), (1, 1, 0), (0, 0, 0)])), _AXIS_COLOR)
    draw.line(project_points(path[: step + 1].repeat(2, axis=0)), _TRAIL_COLOR, 2)
    draw.circle(project_points(np.zeros(3)), 6, None, _GOOD_COLOR, 2)
    draw.circle(project_points(path[step]), 5, _TEXT_COLOR)
    outcome = ""
    if step >= episode["steps"]:
        outcome = ": home" if episode["reached"] else ": given up"
    draw.text((16, 12), title, _TEXT_COLOR, large_font)
    draw.text((16, 36), f"step {step} of {episode['steps']}{outcome}", _MUTED_COLOR, small_font)
    draw.text((_WIDTH - _LOG_WIDTH + 10, 36), "It played the sound at", _MUTED_COLOR, small_font)
    for line, index in enumerate(range(step - 1, max(step - _LOG_LINES, 0) - 1, -1)):
        start_s, _, heard = episode["said"][index]
        previous_distance, distance = (path[index : index + 2] ** 2).sum(axis=1)
        if previous_distance == distance:
            color, caption = _MUTED_COLOR, f'"{heard}", ignored'
        else:
            color = _GOOD_COLOR if distance < previous_distance else _BAD_COLOR
            caption = f'"{heard}"'
        if not heard:
            caption = "no command"
        draw.text(
            (_WIDTH - _LOG_WIDTH + 70, 62 + 23 * line),
            f"{start_s:.1f} s",
            _MUTED_COLOR,
            small_font,
            anchor="ra",
        )
        draw.text((_WIDTH - _LOG_WIDTH + 82, 62 + 23 * line), caption, color, small_font)
    return image
