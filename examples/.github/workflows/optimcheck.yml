name: optimcheck

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  optimcheck:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # A pull request is a merge, whose first parent is its base. Nothing need be fetched.
          fetch-depth: 2
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: pip install torch .
      # OWNER is the account that hosts optimcheck. The targets come from pyproject.toml.
      - uses: OWNER/optimcheck@main
        with:
          args: --strict
          # On a push this is empty, and nothing is compared.
          base-ref: ${{ github.event.pull_request && 'HEAD^1' || '' }}
