import shutil
import subprocess
import sys

_SCRIPT = "import showsay, sys; print(showsay.connect(home=sys.argv[1]).understand(sys.argv[2]).file)"


def test_a_script_that_never_closes_its_learner_exits(word_lesson, tmp_path):
    home, clip = shutil.copytree(word_lesson.home, tmp_path / "home"), word_lesson.test_rows[0]["audio"]
    result = subprocess.run(
        [sys.executable, "-c", _SCRIPT, home, clip], capture_output=True, text=True, timeout=60
    )
    assert (result.returncode, result.stdout.strip()) == (0, str(clip))
