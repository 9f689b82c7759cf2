"""The track command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import showsay
from showsay.cli.batch_inputs import BatchInput, check_single_file, process_batch, read_batch_inputs
from showsay.cli.formatters import format_point
from showsay.cli.options import CameraFile, Depth, Encoding, Home, Json, LearnerName, ServerAddress, Up
from showsay.cli.output import Output, write_output_file

if TYPE_CHECKING:
    from showsay.client.answers import TrackedObject, Tracking

app = Typer()
_TABLE_HEADER = "id", "name", "moved", "start", "end", "size (cm)", "color"


@app.command()
def track(
    recording: Annotated[
        list[Path], Argument(help="Videos, directories of frames, bags or tracks files, or a lesson.")
    ],
    depth: Depth = None,
    camera: CameraFile = None,
    fps: Annotated[
        float | None, Option(help="The frame rate of a directory of frames; 30 if absent.")
    ] = None,
    up: Up = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a tracks file and a video with masks and trails here.")
    ] = None,
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Show the objects that vision finds in a recording, and which one moved. It needs no taught learner."""
    output, recordings = Output(json), read_batch_inputs(recording, encoding, may_be_tracks=True)
    check_single_file(recording, depth)
    with showsay.connect(server, home=home, learner=learner) as client:

        def track_recording(source: BatchInput) -> Tracking:
            return client.track(
                source, depth=depth, camera=camera, fps=fps, up=up, encoding=encoding, with_video=bool(out)
            )

        for row, tracking in process_batch(client, track_recording, recordings):
            paths = _write_files(tracking, out)
            record = {
                "file": tracking.file,
                "frame": tracking.frame,
                "objects": tracking.objects,
                "warning": tracking.warning,
            }
            if tracking.objects:
                output.print_table("", _TABLE_HEADER, map(_format_table_row, tracking.objects))
            output.print_result(row | record | paths, _format_summary(tracking, paths))


def _write_files(tracking: Tracking, output_directory: Path | None) -> dict[str, Path | None]:
    """Write the files that the result has, and return their paths by JSON key."""
    paths: dict[str, Path | None] = {"tracks": None, "video": None}
    if output_directory and tracking.tracks_csv:
        paths["tracks"] = write_output_file(
            output_directory, tracking.file, tracking.tracks_csv.encode(), ".csv"
        )
    if output_directory and tracking.video_mp4:
        paths["video"] = write_output_file(output_directory, tracking.file, tracking.video_mp4, ".mp4")
    return paths


def _format_table_row(tracked: TrackedObject) -> list[object]:
    footprint = tracked.footprint
    sides_m = [footprint.length_m, footprint.width_m] if footprint else [tracked.width]
    size = " x ".join(f"{100 * side_m:.0f}" for side_m in (*sides_m, tracked.height) if side_m is not None)
    if tracked.opening:
        size += f", opening {100 * tracked.opening.diameter_m:.0f}"
    start, end = (format_point(row[1:].tolist()) for row in tracked.track[[0, -1]])
    moved = "yes" if tracked.moved else "no"
    return [
        tracked.id,
        tracked.name or "",
        moved,
        start,
        end if tracked.moved else "",
        size,
        tracked.color or "",
    ]


def _format_summary(tracking: Tracking, paths: dict[str, Path | None]) -> str:
    moved_count = sum(tracked.moved for tracked in tracking.objects)
    lines = [f"{tracking.file}: {len(tracking.objects)} found, {moved_count} moved ({tracking.frame} frame)"]
    if tracking.warning:
        lines.append(f"warning: {tracking.warning}")
    lines += [f"{key}: {path}" for key, path in paths.items() if path]
    return "\n  ".join(lines)
