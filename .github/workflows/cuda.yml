# Needs a runner labelled "cuda", and the repository variable HAS_CUDA_RUNNER set to true.
name: CUDA

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    # A fork's code must not run on our own machine. As a fork can edit this file, the repository
    # must also require approval for the workflows of all outside contributors.
    if: >-
      vars.HAS_CUDA_RUNNER == 'true' &&
      (github.event_name != 'pull_request' ||
      github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: [self-hosted, linux, cuda]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Install torch, in an environment that ends with the job
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/python" -m pip install torch
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      - uses: ./
        with:
          args: --device cuda -n auto
