name: CPU

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: .ci/run
      - run: .venv/bin/pytest -n auto -m slow
      - run: pipx run nox -s docs

  release:
    name: torch ${{ matrix.torch }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        torch:
          [2.2.2, 2.3.1, 2.4.1, 2.5.1, 2.6.0, 2.7.1, 2.8.0, 2.9.1,
           2.10.0, 2.11.0, 2.12.1, 2.13.0, 2.14.1, 2.15.0, 2.16.0]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          # torch before 2.15 has no build for 3.15. The last one listed is the default.
          python-version: |
            3.12
            3.15
      - run: python -m pip install nox uv
      - run: nox -s "release($TORCH)"
        env:
          TORCH: ${{ matrix.torch }}
          # Spares each job several gigabytes of CUDA libraries.
          UV_TORCH_BACKEND: cpu
