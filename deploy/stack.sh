#!/bin/sh
# Prints the Swarm stack:  deploy/stack.sh | docker stack deploy --compose-file - showsay
# Compose does the merging, because `docker stack` knows neither profiles nor !reset. It also refuses the
# project's name, and numbers in quotes.
set -eu
cd "$(dirname "$0")/.."
merged=$(${COMPOSE:-docker compose} -f compose.yaml -f deploy/swarm.yaml config)
printf '%s\n' "$merged" | sed -E -e '/^name:/d' -e 's/^( +published: )"([0-9]+)"$/\1\2/'
