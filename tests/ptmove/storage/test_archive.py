import hashlib
import io
import json
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from showsay import BadInputError, UntaughtError, connect
from showsay.v1.upkeep_pb2 import Snapshot
from showsay_ptmove.storage.database import Database, StoredAgent
from testing.commands import run_json_command
from testing.corpora import write_lesson


@pytest.fixture(scope="module")
def archive(word_lesson, tmp_path_factory):
    directory = tmp_path_factory.mktemp("archive")
    home = shutil.copytree(word_lesson.home, directory / "home")
    Database(home).save_agent("default", "id", b"", b"policy")
    with connect(home=home) as learner:
        learner.rename("up", "上")
    assert run_json_command("export", directory / "a.tar", "--home", home)[0]["episodes"] == 40
    return directory / "a.tar"


def read_members(archive):
    with tarfile.open(archive) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def repack_archive(path, contents, **last_member):
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
        for number, (name, content) in enumerate(contents.items(), 1):
            header = tarfile.TarInfo(name)
            for key, value in (
                {"size": len(content)} | (last_member if number == len(contents) else {})
            ).items():
                setattr(header, key, value)
            tar.addfile(header, io.BytesIO(content))
    return path


def edit_snapshot(archive, path, change):
    contents = read_members(archive)
    change(snapshot := Snapshot.FromString(contents["learner.binpb"]))
    contents["learner.binpb"] = content = snapshot.SerializeToString()
    manifest = {"showsay_archive": 1, "sha256": hashlib.sha256(content).hexdigest()}
    return repack_archive(path, contents | {"manifest.json": json.dumps(manifest).encode()})


def test_an_imported_learner_equals_the_original_and_can_be_taught(archive, word_lesson, tmp_path):
    assert run_json_command("import", archive, "--home", tmp_path, "--learner", "copy")[0]["episodes"] == 40
    assert Database(tmp_path).find_agent("copy", "id") == StoredAgent([], b"policy")
    with connect(home=archive.parent / "home") as original, connect(home=tmp_path, learner="copy") as copy:
        assert (copy.inspect(), copy.episodes()) == (original.inspect(), original.episodes())
        assert "上" in [concept.name for concept in copy.inspect().concepts]
        assert copy.understand(word_lesson.test_rows[0]["audio"]) == original.understand(
            word_lesson.test_rows[0]["audio"]
        )
        assert copy.teach(write_lesson(tmp_path / "more", word_lesson.test_rows[:1])).episodes == 41
        with pytest.raises(BadInputError, match="exists already"):
            copy.import_(archive)
        assert len(copy.episodes()) == 41


def test_an_export_during_teaching_is_a_consistent_snapshot(archive, word_lesson, learner, tmp_path):
    learner.import_(archive)
    counts = set()
    with ThreadPoolExecutor(1) as pool:
        teaching = pool.submit(learner.teach, write_lesson(tmp_path / "more", word_lesson.test_rows[:3]))
        while len(counts) < 2 and not (teaching.done() and teaching.exception()):
            counts.add(learner.export(tmp_path / "b.tar", force=True).episodes)
    assert counts == {40, 43}
    with connect(home=tmp_path / "other") as other:
        assert other.import_(tmp_path / "b.tar").episodes == 43


def test_export_does_not_overwrite_without_force(archive, learner):
    with pytest.raises(BadInputError, match="--force"):
        learner.export(archive)


def test_export_of_an_untaught_learner_writes_no_file(learner, tmp_path):
    with pytest.raises(UntaughtError):
        learner.export(tmp_path / "empty.tar")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_an_unsafe_or_corrupt_archive_is_rejected_and_leaves_no_files(archive, learner, tmp_path):
    valid_members, archive_bytes, invalid_path = (
        read_members(archive),
        archive.read_bytes(),
        tmp_path / "bad.tar",
    )
    last_member = list(valid_members)[-1]
    cases = [
        (
            "unexpected member",
            lambda: repack_archive(invalid_path, valid_members | {"../../escaped": b"x"}),
        ),
        (
            "unexpected member",
            lambda: repack_archive(invalid_path, valid_members | {str(tmp_path / "escaped")[:99]: b"x"}),
        ),
        (
            "unexpected member",
            lambda: repack_archive(
                invalid_path, valid_members | {last_member: b""}, type=tarfile.SYMTYPE, linkname="../.."
            ),
        ),
        (
            "no episode references",
            lambda: repack_archive(invalid_path, valid_members | {f"media/{'0' * 64}": b"x"}),
        ),
        (
            "damaged",
            lambda: repack_archive(
                invalid_path, valid_members | {last_member: valid_members[last_member][::-1]}
            ),
        ),
        (
            "damaged",
            lambda: repack_archive(
                invalid_path,
                valid_members | {"learner.binpb": valid_members["learner.binpb"].replace(b"left", b"lift")},
            ),
        ),
        ("damaged", lambda: repack_archive(invalid_path, dict(list(valid_members.items())[:-1]))),
        ("damaged", lambda: invalid_path.write_bytes(archive_bytes[:-3000])),
        ("after its end", lambda: invalid_path.write_bytes(archive_bytes + archive_bytes)),
        ("not a complete showsay archive", lambda: invalid_path.write_bytes(b"")),
        (
            "later showsay",
            lambda: repack_archive(
                invalid_path, valid_members | {"manifest.json": b'{"showsay_archive": 2}'}
            ),
        ),
        (
            "inconsistent",
            lambda: edit_snapshot(archive, invalid_path, lambda snapshot: snapshot.episodes.pop()),
        ),
        (
            "inconsistent",
            lambda: edit_snapshot(
                archive,
                invalid_path,
                lambda snapshot: setattr(snapshot.episodes[0].episode.audio.file, "sha256", "../x"),
            ),
        ),
    ]
    for message, write_archive in cases:
        write_archive()
        with pytest.raises(BadInputError, match=message):
            learner.import_(invalid_path)
        assert not learner.episodes()
    assert not [
        *tmp_path.parent.glob("escaped"),
        *tmp_path.rglob("escaped"),
        *(tmp_path / "home").glob("media/*"),
    ]


def test_an_archived_encoder_path_is_rejected_unless_the_user_overrides_it(archive, learner, tmp_path):
    invalid_path = edit_snapshot(
        archive,
        tmp_path / "b.tar",
        lambda snapshot: setattr(snapshot.settings, "speech_encoder", str(tmp_path)),
    )
    with pytest.raises(BadInputError, match=r"not allowed.*--encoder"):
        learner.import_(invalid_path)
    learner.import_(invalid_path, encoder="mfcc")
    assert learner.inspect().encoders["speech"] == "mfcc"
    assert learner.understand(
        archive.parent / "home/media" / (name := list(read_members(archive))[-1][6:])[:2] / name
    ).meaning
