# From the repository's root:
#   docker build -f infra/Dockerfile -t pt2pc-ray:cuda .
#   docker build -f infra/Dockerfile -t pt2pc-ray:cpu --build-arg TORCH_INDEX=https://download.pytorch.org/whl/cpu .
# torch's default Linux wheel carries its own CUDA libraries, so one base image serves both.
FROM python:3.11-slim

ARG TORCH_INDEX=""
# Triton builds its launchers with a C compiler, and KubeRay's probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev libgomp1 wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY constraints.txt ./
RUN pip install --no-cache-dir -c constraints.txt ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch
COPY pyproject.toml README.md ./
COPY pt2pc_ray pt2pc_ray
RUN pip install --no-cache-dir -c constraints.txt . && rm -r pt2pc_ray build
COPY jobs jobs
COPY infra/paper.yaml infra/

RUN useradd --create-home --uid 1000 ray
USER 1000
ENV RAY_USAGE_STATS_ENABLED=0 NVIDIA_DRIVER_CAPABILITIES=compute,utility
