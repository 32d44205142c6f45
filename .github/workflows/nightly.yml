# Finds a regression in torch before it is released, and says when a known defect has been fixed.
name: Nightly

on:
  schedule:
    - cron: "17 14 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: python -m pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cpu
      - uses: ./
        with:
          profile: full
          args: -n auto

  explore:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: python -m pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cpu
      - run: python -m pip install .
      - run: optimcheck explore --minutes 30 -n auto --markdown "$GITHUB_STEP_SUMMARY"
