import json
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import av
import numpy as np
import pytest

from showsay import BadInputError, connect
from showsay.formats.lesson.reader import Row
from showsay.formats.media.writers import encode_mp4
from showsay.scene import Footprint, Frame, MaskContour, Opening
from testing.commands import run_json_command
from tests.client.scripted_vision import TIMES_S, ScriptedVision, build_scene, build_track, serve_with_vision
from tests.conftest import run_cli
from tests.golden.commands import extract_bundle

FRAMES = np.full((11, 120, 160, 3), 128, np.uint8)
DEPTH_MM = np.full((11, 120, 160), 1000, np.uint16)
AMBIGUITY = "A hand hides the object that it moves."
BOWL = build_track(
    2,
    (0.3, 0.2, 0.03),
    width_m=0.16,
    height_m=0.06,
    footprint=Footprint(0.16, 0.12, -0.5),
    color=(200, 0, 15),
    opening=Opening(0.1, 0.05),
    moved=False,
)
BLOCK = build_track(1, (-0.3, -0.2, 0), (0.4, 0, 0), moved=True)


@pytest.fixture
def vision():
    return ScriptedVision()


@pytest.fixture
def address(vision, tmp_path):
    with serve_with_vision(tmp_path / "home", vision) as address:
        yield address


@pytest.fixture
def client(address):
    with connect(address) as client:
        yield client


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "clip.mp4"
    path.write_bytes(
        encode_mp4(Frame(time_s, rgb, None) for time_s, rgb in zip(TIMES_S, FRAMES, strict=True))
    )
    return path


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    """lesson/table.mp4 shows a penguin that is put onto a box, and store/ knows both."""
    return extract_bundle(tmp_path_factory.mktemp("golden"))


def decode_video(video_mp4):
    with av.open(BytesIO(video_mp4)) as file:
        return [(frame.time, frame.to_ndarray(format="rgb24").astype(int)) for frame in file.decode(video=0)]


def test_the_command_prints_each_object_in_the_camera_frame(vision, address, video):
    vision.scene = build_scene(BLOCK, BOWL)
    (record,) = run_json_command("track", video, "--server", address)
    block, bowl = record.pop("objects")
    assert record == {"file": str(video), "frame": "camera", "warning": None, "tracks": None, "video": None}
    assert (block["moved"], block["track"][-1]) == (True, pytest.approx([1, 0.1, 0.2, 1]))
    assert len(bowl.pop("track")) == 11
    assert bowl == {
        "id": 2,
        "name": None,
        "confidence": 1,
        "position": pytest.approx([0.3, -0.2, 0.97]),
        "moved": False,
        "width": 0.16,
        "height": 0.06,
        "footprint": {"length_m": 0.16, "width_m": 0.12, "yaw_rad": -0.5},
        "color": "#c8000f",
        "opening": {"diameter_m": 0.1, "depth_m": 0.05},
    }


def test_the_command_prints_a_table_and_the_warning_without_json(vision, address, video):
    vision.scene = build_scene(BOWL)
    output = run_cli("track", video, "--server", address).stdout
    assert "#c8000f" in output
    assert "1 found, 0 moved" in output
    assert "warning: No object moved." in output


def test_the_command_answers_a_lesson_by_row_and_writes_files(vision, address, video, tmp_path):
    vision.scene = build_scene(BLOCK)
    (tmp_path / "lesson.csv").write_text(f"video,text\n{video.name},\n,no video\n{video.name},\n")
    result = run_cli("track", tmp_path, "--out", tmp_path / "out", "--server", address, "--json")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.returncode, [record["row"] for record in records]) == (2, [1, 3])
    assert "row 2" in result.stderr
    assert Path(records[0]["tracks"]).read_text().startswith("t,object,x,y,z,color,width,height")
    assert len(decode_video(Path(records[0]["video"]).read_bytes())) == 11


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (build_scene(BLOCK, BOWL), None),
        (build_scene(), "No object was detected."),
        (build_scene(replace(BLOCK, moved=False)), "No object moved."),
        (build_scene(replace(BLOCK, moved=None), replace(BOWL, moved=None)), None),
        (build_scene(replace(BOWL, moved=None)), "No object moved."),
        (
            build_scene(replace(BLOCK, moved=None), build_track(2, (0, 0.3, 0), (0.3, 0, 0))),
            "2 objects moved (ids 1, 2), but an episode needs exactly 1.",
        ),
        (build_scene(BLOCK, ambiguity=AMBIGUITY), AMBIGUITY),
    ],
)
def test_the_warning_is_set_unless_exactly_one_object_moved(vision, client, scene, expected):
    vision.scene = scene
    assert client.track(FRAMES).warning == expected


def test_an_untaught_learner_requests_no_embeddings(vision, client):
    client.track(FRAMES)
    assert vision.requests[0].without_embeddings


def test_fps_sets_the_frame_times(vision, client):
    client.track(FRAMES, fps=5)
    assert [request.frame.time_s for request in vision.requests] == pytest.approx(2 * TIMES_S)


@pytest.mark.parametrize("fps", [0, -1, np.nan, np.inf])
def test_an_invalid_fps_is_rejected(client, fps):
    with pytest.raises(BadInputError, match="fps is"):
        client.track(FRAMES, fps=fps)


def test_a_still_is_rejected(client):
    with pytest.raises(BadInputError, match="use see"):
        client.track(FRAMES[0])


def test_the_video_shows_masks_at_their_times_and_the_trail_so_far(vision, client):
    square_px = np.array([[10.0, 10], [50, 10], [50, 40], [10, 40]])
    vision.scene = build_scene(BLOCK, contours=(MaskContour(1, 0.2, square_px),))
    frames = decode_video(client.track(FRAMES, depth=DEPTH_MM, fps=10, with_video=True).video_mp4)

    def find_modified_frames(x_px, y_px):
        return [index for index, (_, rgb) in enumerate(frames) if np.abs(rgb[y_px, x_px] - 128).max() > 20]

    assert [time_s for time_s, _ in frames] == pytest.approx(TIMES_S)
    assert find_modified_frames(30, 25) == [2]
    assert find_modified_frames(62, 86) == [5, 6, 7, 8, 9, 10]  # the block passes here at 0.46 s


def test_frames_with_odd_dimensions_are_rendered(client):
    video_mp4 = client.track(FRAMES[:, :119, :159], with_video=True).video_mp4
    assert decode_video(video_mp4)[0][1].shape == (120, 160, 3)


def test_the_tracks_file_reads_back_to_the_same_geometry(vision, client, tmp_path):
    vision.scene = build_scene(BLOCK, BOWL)
    (tmp_path / "tracks.csv").write_text(client.track(FRAMES).tracks_csv)
    block, bowl = client.track(tmp_path / "tracks.csv").scene.tracks
    assert block.positions_m == pytest.approx(BLOCK.positions_m)
    assert (block.name, block.moved, block.width_m, block.color) == (None, True, None, None)
    assert (bowl.width_m, bowl.height_m, bowl.color, bowl.opening) == (0.16, 0.06, BOWL.color, BOWL.opening)
    assert vars(bowl.footprint) == pytest.approx(vars(BOWL.footprint))


def test_tracks_are_answered_on_their_own_axes_and_written_with_z_up(client, tmp_path):
    rows = np.column_stack([TIMES_S, build_track(1, (0.1, 0, 0.5), (0, 0.2, 0)).positions_m])
    tracking = client.track({"cup": rows}, up="y", with_video=True)
    assert (tracking.frame, tracking.video_mp4) == ("tracks", None)
    assert tracking.objects[0].track == pytest.approx(rows)
    (tmp_path / "tracks.csv").write_text(tracking.tracks_csv)
    (cup,) = client.track(tmp_path / "tracks.csv").objects
    assert (cup.name, cup.track[-1, 1:]) == ("cup", pytest.approx([0.1, -0.5, 0.2]))


def test_anonymous_tracks_teach_a_motion_but_no_object(vision, client, tmp_path):
    vision.scene = build_scene(BLOCK, BOWL)
    (tmp_path / "tracks.csv").write_text(client.track(FRAMES).tracks_csv)
    client.teach([Row({"tracks": "tracks.csv", "motion": "slide"}, tmp_path)])
    assert [concept.name for concept in client.inspect().concepts] == ["slide"]


def test_ambiguity_keeps_a_description_from_being_understood(vision, client, golden):
    client.teach(
        [
            Row({"tracks": f"lesson/{row:02}.csv", "motion": "up", "landmark": "-"}, golden)
            for row in range(9, 14)
        ]
    )
    scene = client.track(golden / "lesson/09.csv").scene
    vision.scene = scene
    assert client.describe(FRAMES).status == "understood"
    vision.scene = replace(scene, ambiguity=AMBIGUITY)
    description = client.describe(FRAMES)
    assert (description.status, description.reason) == ("unsure", AMBIGUITY)


def test_teaching_warns_of_an_ambiguous_episode(vision, client, video):
    vision.scene = build_scene(BLOCK, ambiguity=AMBIGUITY)
    result = client.teach([Row({"video": str(video), "motion": "slide"}, origin="row 1")])
    assert result.warnings == ["row 1: A hand hides the object that it moves"]


def test_real_vision_names_the_moved_object_and_its_tracks_file_has_the_same_meaning(golden, tmp_path):
    with connect(home=golden / "store") as client:
        tracking = client.track(golden / "lesson/table.mp4", depth=golden / "lesson/depth.mkv")
        (tmp_path / "tracks.csv").write_text(tracking.tracks_csv, "utf-8")
        meaning = client.describe(tmp_path / "tracks.csv").meaning
    assert [tracked.name for tracked in tracking.objects if tracked.moved] == ["ペンギン"]
    assert meaning == {"trajector": "ペンギン", "motion": "onto", "landmark": "box"}


def test_real_image_frame_tracks_read_back_to_the_same_pixels_and_table_points(golden, learner, tmp_path):
    original = learner.track(golden / "lesson/table.mp4")
    (tmp_path / "tracks.csv").write_text(original.tracks_csv)
    restored = learner.track(tmp_path / "tracks.csv")
    assert (original.frame, restored.frame) == ("image", "image")
    assert restored.objects[0].track == pytest.approx(original.objects[0].track, abs=1e-4)
    assert restored.scene.tracks[0].positions_m == pytest.approx(
        original.scene.tracks[0].positions_m, abs=1e-4
    )
