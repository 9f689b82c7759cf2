"""Compile protos/ into src/showsay/v1, or into the folder given."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def generate(source_root: Path) -> None:
    tools = Path(sys.executable).parent
    protos = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("protos/**/*.proto"))
    with_services = [path for path in protos if "\nservice " in (ROOT / path).read_text("utf-8")]
    for outputs, files in (("python", "mypy"), protos), (("grpc_python", "mypy_grpc"), with_services):
        options = [f"--{output}_out={'quiet:' * ('mypy' in output)}{source_root}" for output in outputs]
        options.append(f"--plugin={tools / f'protoc-gen-{outputs[1]}'}")
        command = [sys.executable, "-m", "grpc_tools.protoc", "-Iprotos", *options, *files]
        subprocess.run(command, cwd=ROOT, check=True)
    (source_root / "showsay/v1/__init__.py").write_text('"""Generated from protos/ by `make protos`."""\n')


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "src")
