# One service's image. compose.yaml builds it once for each.
# The base is any Debian or Ubuntu whose python3 is that of .python-version.
ARG BASE_IMAGE=python:3.14-slim

FROM ${BASE_IMAGE} AS base
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates curl libatomic1 libstdc++6 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 showsay \
    && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home showsay \
    && install -d -o showsay -g showsay -m 700 /store \
    && install -d -o showsay -g showsay /cache /cache/models

FROM base AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --quiet --no-cache-dir uv
ENV UV=/opt/uv/bin/uv UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /source
ARG SERVICE
# One of uv's --torch-backend values, such as cpu or cu130. Empty for the default index's build.
ARG TORCH_BUILD=cpu
COPY .python-version pyproject.toml constraints.txt deploy/install.sh ./
RUN --mount=type=cache,target=/root/.cache/uv sh install.sh libraries /opt/showsay "$SERVICE" "$TORCH_BUILD"
COPY README.md LICENSE NOTICE.md ./
COPY src src
COPY services services
RUN --mount=type=cache,target=/root/.cache/uv sh install.sh project /opt/showsay

FROM base
COPY --from=build /opt/showsay /opt/showsay
# Few heaps, or memory grows with the number of threads.
ENV PATH=/opt/showsay/bin:$PATH HOME=/tmp SHOWSAY_CACHE=/cache HF_HOME=/cache/hub \
    MALLOC_ARENA_MAX=2
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["showsay"]
