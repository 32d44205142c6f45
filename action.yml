name: optimcheck
description: Check that PyTorch optimizers still compute what they claim, on every code path.

inputs:
  targets:
    description: What to check, separated by spaces or lines. By default, what pyproject.toml names.
  baseline:
    description: A TOML file of the faults to waive.
  profile:
    description: gate, or full.
    default: gate
  shard:
    description: I/N, to run part I of N.
  args:
    description: More arguments for `optimcheck run`, quoted as in a shell. Nothing is expanded.
  base-report:
    description: The base branch's JSON report. The job also fails if this run is worse.
  base-ref:
    description: A git ref. The action runs it too, and the job also fails if this run is worse.
  base-install:
    description: With base-ref, the arguments with which pip installs the base from its checkout.
    default: .
  accept:
    description: The optimizers whose numbers or costs were meant to change, separated by spaces or lines.
  working-directory:
    description: Where to run. The other inputs' paths start here.
    default: .
  artifact-name:
    description: The name to upload the reports under. If it is empty, they are not uploaded.
    default: optimcheck-${{ github.job }}-${{ strategy.job-index }}

outputs:
  status:
    description: 0 passed, 1 failed, 2 could not run.
    value: ${{ steps.gate.outputs.status }}
  reports:
    description: The folder that holds report.json, report.xml, report.md and report.html.
    value: ${{ steps.gate.outputs.reports }}

runs:
  using: composite
  # An expression inside `run` would be pasted into the script, so inputs travel through `env`.
  steps:
    - id: install
      name: Install optimcheck
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        if ! torch=$(python -c "from importlib.metadata import version; print(version('torch'))"); then
          echo "::error::Install the torch to test before this step: optimcheck does not choose one."
          exit 2
        fi
        python -m pip --version || python -m ensurepip
        # With the pin, pip fails rather than replace the torch under test.
        python -m pip install --quiet "$GITHUB_ACTION_PATH" "torch==$torch"

    - id: gate
      name: Run optimcheck
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASE_REPORT: ${{ inputs.base-report }}
        INPUT_BASE_REF: ${{ inputs.base-ref }}
        INPUT_BASE_INSTALL: ${{ inputs.base-install }}
        INPUT_ACCEPT: ${{ inputs.accept }}
      # The runner signals only a step's first process, which exec makes optimcheck. It does not
      # always pass a job's cancellation into a composite action, so that may leave no report.
      run: exec python "$GITHUB_ACTION_PATH/.github/action/gate.py"

    - name: Upload the reports
      # This runs after a gate that failed. In a job that is cancelled, it may not run.
      if: always() && inputs.artifact-name != '' && steps.gate.outputs.reports != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.gate.outputs.reports }}
