import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from showsay import BadInputError
from showsay.console.uploads import UploadBatch, UploadStore


@given(
    st.lists(st.sampled_from(["..", ".", "", "a", "ビデオ", "\0", "~"]), min_size=1, max_size=5).map("/".join)
)
def test_an_upload_stays_in_its_batch_or_is_refused(name):
    async def iter_chunks():
        yield b"x"

    uploads = UploadStore()
    try:
        asyncio.run(uploads.receive("key", name, iter_chunks()))
    except BadInputError:
        assert not uploads.pop_batch("key").list_files()
    else:
        batch = uploads.pop_batch("key")
        assert [path.read_bytes() for path in batch.list_files()] == [b"x"]


def test_files_are_grouped_by_name_and_tables_cannot_reference_outside_paths(tmp_path):
    batch = UploadBatch()
    for name in "a.wav", "a.csv", "b.mp4", "b-depth.mkv", "camera.json", "c.MOV":
        (batch.directory / name).touch()
    assert sorted(sorted(row.cells) for row in batch.read_rows()) == [
        ["audio", "tracks"],
        ["camera", "depth", "video"],
        ["video"],
    ]
    (secret := tmp_path / "secret.wav").touch()
    for cell in secret, f"../../../../../..{secret}", tmp_path / "absent.wav":
        (batch.directory / "lesson.csv").write_text(f"audio\n{cell}\n")
        with pytest.raises(BadInputError, match=r"^lesson.csv row 1 .* is not among the files"):
            batch.read_rows()
