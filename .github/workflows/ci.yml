name: CI

on:
  push:
    branches: [main]
  # Never pull_request_target: diff runs the code of the pull request.
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make slow]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: ${{ matrix.command }}

  review:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          # A pull request is checked out as a merge, whose first parent is the base.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install --editable .
      - name: What the change means
        if: github.event_name == 'pull_request'
        # Exit 3 leaves something for the reviewer to read, such as a change to trusted code.
        run: |
          budgetproof diff HEAD^1 HEAD --within 300 --markdown "$GITHUB_STEP_SUMMARY" || {
            test $? = 3 && echo "::warning::diff could not decide everything: read the job summary"
          }
      - name: The verdicts
        if: ${{ !cancelled() }}
        run: budgetproof prove --markdown "$GITHUB_STEP_SUMMARY"
