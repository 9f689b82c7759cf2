# The same services on several machines. SHOWSAY_IMAGES starts the images' names in a registry that all reach.
# deploy/stack.sh turns this into what `docker stack deploy` takes.

# A virtual IP would hide the replicas, and one connection would carry every call to the same one.
x-worker: &worker
  endpoint_mode: dnsrr
  update_config: {order: start-first}

# A volume belongs to one machine, so each fetches its own models.
x-fetch: &fetch
  mode: global
  restart_policy: {condition: on-failure, delay: 30s}

x-keeper: &keeper
  placement: {constraints: [node.labels.showsay.store == true]}

services:
  ptmove:
    image: ${SHOWSAY_IMAGES:?}-ptmove:${SHOWSAY_TAG:-latest}
    depends_on: !reset []
    deploy: *keeper
  vision:
    image: ${SHOWSAY_IMAGES:?}-vision:${SHOWSAY_TAG:-latest}
    depends_on: !reset []
    deploy: *worker
  motion:
    image: ${SHOWSAY_IMAGES:?}-motion:${SHOWSAY_TAG:-latest}
    deploy: *worker
  speech:
    image: ${SHOWSAY_IMAGES:?}-speech:${SHOWSAY_TAG:-latest}
    depends_on: !reset []
    deploy: *worker
  segmenter:
    image: ${SHOWSAY_IMAGES:?}-segmenter:${SHOWSAY_TAG:-latest}
    deploy: *worker
  translator:
    image: ${SHOWSAY_IMAGES:?}-translator:${SHOWSAY_TAG:-latest}
    deploy: *worker
  agent:
    image: ${SHOWSAY_IMAGES:?}-agent:${SHOWSAY_TAG:-latest}
    deploy: *worker
  fetch-vision:
    image: ${SHOWSAY_IMAGES:?}-vision:${SHOWSAY_TAG:-latest}
    deploy: *fetch
  fetch-speech:
    image: ${SHOWSAY_IMAGES:?}-speech:${SHOWSAY_TAG:-latest}
    deploy: *fetch
  # Swarm cannot publish a port on loopback alone.
  console:
    image: ${SHOWSAY_IMAGES:?}-console:${SHOWSAY_TAG:-latest}
    depends_on: !reset []
    ports: !reset []
    deploy: *keeper
  prometheus:
    ports: !reset []
    deploy: *keeper

networks:
  inside:
    driver: overlay
    driver_opts: {encrypted: "true"}
