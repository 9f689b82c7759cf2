#!/bin/sh
# Installs one service from the current folder, in two steps so that an image keeps its libraries when code changes.
#   install.sh libraries VENV SERVICE [TORCH_BUILD]
#   install.sh project VENV
set -eu
uv=${UV:-uv}

case $1 in
libraries)
    "$uv" venv --quiet --python "$(cat .python-version)" "$2"
    "$uv" pip install --quiet --compile-bytecode --python "$2" --constraints constraints.txt \
        --requirements pyproject.toml --extra "${3:?Name a service.}" ${4:+--torch-backend "$4"}
    ;;
project)
    "$uv" pip install --quiet --compile-bytecode --python "$2" --no-deps --reinstall-package showsay .
    ;;
*)
    echo "The step is libraries or project." >&2
    exit 2
    ;;
esac
