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
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  review:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          # A pull request is checked out as a merge, whose first parent is the base.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install --editable .
      - name: What the change means
        if: github.event_name == 'pull_request'
        run: budgetproof diff HEAD^1 HEAD --within 300 --markdown "$RUNNER_TEMP/summary/diff.md"
      - name: The verdicts
        if: ${{ !cancelled() }}
        run: budgetproof prove --markdown "$RUNNER_TEMP/summary/prove.md"
      - name: Job summary
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP"/summary/*.md >> "$GITHUB_STEP_SUMMARY"
