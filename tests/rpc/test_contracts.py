from pathlib import Path

from scripts.describe_protos import PAGE, describe
from scripts.generate_protos import generate
from showsay import v1


def test_generated_code_is_up_to_date(tmp_path):
    generate(tmp_path)

    def read_sources(directory):
        return {path.name: path.read_text() for path in directory.glob("*.py*")}

    assert read_sources(tmp_path / "showsay/v1") == read_sources(Path(v1.__file__).parent), "Run make protos."


def test_the_reference_is_up_to_date():
    assert describe() == PAGE.read_text("utf-8"), "Run make protos."
