# Gives the services that hold networks a CUDA build of torch, and the host's NVIDIA GPUs.
#   docker compose -f compose.yaml -f deploy/gpu.yaml up --build
x-cuda: &cuda
  args:
    TORCH_BUILD: ${SHOWSAY_TORCH_BUILD-}

x-gpu: &gpu
  build: *cuda
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

services:
  vision: *gpu
  speech: *gpu
  translator: *gpu
  fetch-vision: {build: *cuda}
  fetch-speech: {build: *cuda}
