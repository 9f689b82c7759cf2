from math import pi

import numpy as np
import pytest

from showsay.errors import BadInputError
from showsay.formats.lesson.tracks_file import format_tracks_file, read_tracks_file
from showsay.scene import Scene, Track


def parse_tracks(directory, text):
    (directory / "t.csv").write_text(text)
    return read_tracks_file(directory / "t.csv", "t.csv").tracks


def test_sizes_have_the_unit_of_the_positions_and_may_be_given_in_any_row(tmp_path):
    (cup,) = parse_tracks(
        tmp_path, "t,object,x_mm,y_mm,Width,height,color\n0,cup,1,2,,90,\n1,Cup,1,2,80,,#FF0080"
    )
    assert (cup.width_m, cup.height_m, cup.color) == (pytest.approx(0.08), pytest.approx(0.09), (255, 0, 128))


def test_flat_top_is_read_and_written(tmp_path):
    tracks = parse_tracks(tmp_path, "t,object,x,y,Flat Top\n0,box,0,0,1.0\n0,ball,1,0,FALSE\n0,cup,0,1,")
    restored = parse_tracks(tmp_path, format_tracks_file(Scene(tuple(tracks))))
    assert [track.has_flat_top for track in restored] == [True, False, None]


def test_a_footprint_is_normalized_to_its_long_side(tmp_path):
    header = "t,object,x,y,footprint_length,footprint_width,footprint_yaw"
    (box,) = parse_tracks(tmp_path, f"{header}\n0,box,0,0,0.1,0.2,0.5")
    assert vars(box.footprint) == pytest.approx({"length_m": 0.2, "width_m": 0.1, "yaw_rad": 0.5 - pi / 2})


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("color", "red", 'color is "red", but must have the form #rrggbb'),
        ("width", "-1", "width is -1, but must be from 0 to 10"),
        ("height", "tall", 'height is "tall"'),
        ("opening_depth", "0.1", "opening_depth needs all of opening_diameter, opening_depth"),
    ],
)
def test_an_invalid_attribute_is_rejected_with_its_line(tmp_path, column, cell, message):
    with pytest.raises(BadInputError, match=f"t.csv line 2: {message}"):
        parse_tracks(tmp_path, f"t,object,x,y,{column}\n0,cup,0,0,{cell}")


def test_names_that_would_merge_or_drop_tracks_are_written_as_anonymous(tmp_path):
    names = ["cup", "Cup", "hand", None, "box"]
    tracks = [Track(index, np.zeros(1), np.ones((1, 3)), name=name) for index, name in enumerate(names, 1)]
    restored = parse_tracks(tmp_path, format_tracks_file(Scene(tuple(tracks))))
    assert [track.name for track in restored] == ["#1", "#2", "#3", "#4", "box"]
