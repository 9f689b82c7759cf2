import csv
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from showsay.errors import BadInputError
from showsay.formats.lesson.parallel_text import read_lines
from showsay.formats.lesson.reader import Row, read_lesson
from showsay.formats.lesson.sidecar_files import read_camera, read_tracks

PLAIN_CSV = "audio,motion,slot.color,take\na.wav,up,red,1\nb.wav,,,2\n"


def parse_lesson(directory, text, encoding="utf-8"):
    (directory / "lesson.csv").write_bytes(text.encode(encoding))
    return [(row.number, dict(row.cells), dict(row.slots)) for row in read_lesson(directory)]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN_CSV,
        "\ufeff" + PLAIN_CSV.replace("\n", "\r\n"),
        PLAIN_CSV.replace("\n", "\r"),
        PLAIN_CSV.replace(",", ";"),
        PLAIN_CSV.replace(",", "\t"),
        PLAIN_CSV.replace(",", " , "),
        "sep=;\n" + PLAIN_CSV.replace(",", ";"),
        "Monday, audio\n\n" + PLAIN_CSV.replace("1\n", "1\n,,,\n\n"),
        PLAIN_CSV.replace("audio,motion,slot.color", "AUDIO,Motion,SLOT.COLOR"),
        PLAIN_CSV.replace("\n", ",,\n"),
        PLAIN_CSV.replace("audio", "\uff21udio\u3000"),
    ],
)
def test_a_lesson_reads_the_same_however_it_was_saved(tmp_path, text):
    assert parse_lesson(tmp_path, text) == [
        (1, {"audio": "a.wav", "motion": "up"}, {"color": "red"}),
        (2, {"audio": "b.wav"}, {"color": ""}),
    ]


CELLS = st.text(st.characters(exclude_categories=["Cs", "Cc"], include_characters="\n\t"), min_size=1)


@given(st.lists(CELLS.map(str.strip).filter(bool), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_any_separator(tmp_path_factory, labels, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [["audio", "motion"], *(["a", label] for label in labels)]
    )
    assert [
        cells["motion"] for _, cells, _ in parse_lesson(tmp_path_factory.mktemp("lesson"), text.getvalue())
    ] == labels


def test_slot_names_keep_their_case_and_unknown_columns_are_notes(tmp_path):
    (tmp_path / "lesson.csv").write_text("audio,slot.coffeeDrink,task,speaker_id\na.wav,mocha,t1,7\n")
    (row,) = read_lesson(tmp_path)
    assert (row.labels, row.notes) == ({"coffeeDrink": "mocha"}, {"task": "t1", "speaker_id": "7"})


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "is empty"),
        ("audio,motion\n\n", "no episodes"),
        ("audoi,motion\na.wav,up", 'misspelt "audio"'),
        ("audio,trajectory\na.wav,up", 'misspelt "trajector"'),
        ("audio,landmrk\na.wav,up", 'misspelt "landmark"'),
        ("audio,slot_color\na.wav,up", 'misspelt "slot.color"'),
        ("audio,slot.motion\na.wav,up", "role that has no column"),
        ("file,label\na.wav,up", "no header with a known column"),
        ("audio,Audio\na.wav,b.wav", "two columns called audio"),
        ("audio,text\na.wav,well, lift it", "line 2 has more cells"),
        ('audio,text\na.wav,"lift it\nb.wav,x\n', "quotation marks"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_cause(tmp_path, text, expected_message):
    with pytest.raises(BadInputError, match=f"lesson.csv.*{expected_message}"):
        parse_lesson(tmp_path, text)


def test_another_encoding_must_be_named(tmp_path):
    text = "audio,trajector\na.wav,ペンギン\n"
    with pytest.raises(BadInputError, match="--encoding"):
        parse_lesson(tmp_path, text, "cp932")
    assert read_lesson(tmp_path, "cp932")[0].labels == {"trajector": "ペンギン"}


def parse_tracks(directory, text):
    (directory / "t.csv").write_text(text)
    return read_tracks(directory / "t.csv", "t.csv")


def test_tracks_accept_decimal_commas_gaps_unsorted_rows_and_no_z(tmp_path):
    tracks = parse_tracks(
        tmp_path, "T;Object;X;Y\n0,5;cup;1,5;2\n0;\uff23up;\uff11\uff0e0;2\n0,25;cup;;\n0;box;NaN;NaN\n"
    )
    assert list(tracks) == ["cup"]
    assert np.array_equal(tracks["cup"], [[0, 1, 2, 0], [0.5, 1.5, 2, 0]])


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("t,object,x\n0,cup,1", "has no column y"),
        ("t,object,x,y\n0,cup,1,far", 'line 2: y is "far"'),
        ("t,object,x,y\n0,cup,1,inf", 'line 2: y is "inf"'),
        ("t,object,x,y\n0,cup,1,1\n0,cup,2,2", "line 3: cup has two positions"),
        ('t,object,x,y\n0.5,cup,950,"1,200"', 'line 2: "1,200" may have a thousands separator'),
        ("t;object;x;y\n0,5;cup;950;1.200", 'line 2: "1.200" may have a thousands separator'),
        ("t,object,x,y\n0,cup,,", "has no positions"),
        ("t,object,x,y\n0,cup,a,1\n1,,1,1", 'line 2: x is "a".*; line 3: object is empty'),
    ],
)
def test_invalid_tracks_are_rejected_with_their_line(tmp_path, text, expected_message):
    with pytest.raises(BadInputError, match=f"t.csv {expected_message}"):
        parse_tracks(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "expected_message"), [("[1]", "not a JSON object"), ('{"width": 640}', "has no height, fx")]
)
def test_an_invalid_camera_file_is_rejected(tmp_path, text, expected_message):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(BadInputError, match=expected_message):
        read_camera(tmp_path / "c.json", "c.json")


@pytest.mark.parametrize("header", ["t_ms,object,x_mm,y_mm", "T (ms),Object,X (mm),Y [MM]"])
def test_units_in_the_header_are_converted(tmp_path, header):
    assert np.allclose(parse_tracks(tmp_path, f"{header}\n500,cup,120,-40")["cup"], [[0.5, 0.12, -0.04, 0]])
    with pytest.raises(BadInputError, match="different units: cm and mm"):
        read_tracks(tmp_path / "t.csv", "t.csv", unit="cm")


def write_workbook(path, *sheets):
    workbook = Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return workbook


def test_a_workbook_is_parsed_like_a_csv_table(tmp_path):
    rows = [
        ["Monday"],
        [],
        ["Audio", "motion", "slot.size", "start"],
        ["a.wav", " up", 3.0, 0.1 + 0.2],
        [],
        [None, "on"],
    ]
    workbook = write_workbook(tmp_path / "Lesson.xlsx", [["notes"]], rows)
    workbook.worksheets[2].merge_cells("A4:A6")
    workbook.worksheets[2]["Z9999"].number_format = "0.0"
    workbook.save(tmp_path / "Lesson.xlsx")
    first, *_, last = read_lesson(tmp_path)
    assert (first.cells, first.slots) == ({"audio": "a.wav", "motion": "up", "start": "0.3"}, {"size": "3"})
    assert (last.cells, last.origin[-8:]) == ({"audio": "a.wav", "motion": "on"}, "(line 6)")
    assert read_lines(tmp_path / "Lesson.xlsx") == ["notes"]


@pytest.mark.parametrize(
    ("sheets", "expected_message"),
    [
        ([[["audio"], ['=CONCAT("a", ".wav")']]], "formulas with no values"),
        ([[["audio"], ["a.wav"]], [["audio"], ["b.wav"]]], "on 2 sheets"),
        ([], "is empty"),
    ],
)
def test_an_ambiguous_or_empty_workbook_is_rejected(tmp_path, sheets, expected_message):
    write_workbook(tmp_path / "lesson.xlsx", *sheets)
    with pytest.raises(BadInputError, match=expected_message):
        read_lesson(tmp_path)


@pytest.mark.parametrize(
    ("name", "expected_message"), [("lesson.xlsx", "as a workbook"), ("lesson.xls", "Save it as .xlsx")]
)
def test_a_file_that_is_not_an_xlsx_workbook_is_rejected(tmp_path, name, expected_message):
    (tmp_path / name).write_text(PLAIN_CSV)
    with pytest.raises(BadInputError, match=expected_message):
        read_lesson(tmp_path)


@pytest.mark.parametrize(
    "path_text",
    [
        "said/ペンギン.wav",
        ".\\Said\\ペンギン.WAV",
        "said¥ペンギン.wav",
        '"C:\\Users\\a\\Day 1\\said\\ペンギン.wav"',
    ],
)
def test_a_path_from_another_system_finds_its_file(tmp_path, path_text):
    path = tmp_path / "day 1/said" / unicodedata.normalize("NFD", "ペンギン.wav")
    path.parent.mkdir(parents=True)
    path.touch()
    assert Row({"audio": path_text}, tmp_path / "day 1").path("audio") == path
    with pytest.raises(BadInputError, match="does not exist"):
        Row({"audio": "C:\\Day 2\\said\\ペンギン.wav"}, tmp_path / "day 1").path("audio")


@pytest.mark.parametrize(
    ("limit", "expected_message"), [("MAX_TABLE_ROWS", "limit of 1 rows"), ("MAX_TABLE_BYTES", "MiB")]
)
def test_a_table_that_exceeds_a_limit_is_rejected(tmp_path, monkeypatch, limit, expected_message):
    monkeypatch.setattr(f"showsay.formats.lesson.tables.{limit}", 1)
    with pytest.raises(BadInputError, match=expected_message):
        parse_lesson(tmp_path, PLAIN_CSV)
