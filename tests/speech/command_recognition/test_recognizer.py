import pytest

from showsay_speech.command_recognition.recognizer import match_command, normalize_commands


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [
        (" Go, go!", 1),
        ("GO BACK.", 2),
        ("\uff35p now", 3),
        ("go up", 0),
        ("upper", 0),
        ("not up", 0),
        ("", 0),
    ],
)
def test_transcript_matches_only_if_it_starts_with_exactly_one_command(transcript, expected):
    assert match_command(transcript, normalize_commands(["Go", "go back", "up!"])) == expected
