# Copy this file into a project's .github/workflows, and edit the lines marked EDIT. docs/nightly.md is its manual.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: 'Pin this run as the baseline: "all", or kernels separated by commas'
        default: ""

# Two nights at once would share GPUs, and race for the baseline.
concurrency: sweep-nightly

permissions:
  contents: read

env:
  SUITE: .sweep/nightly/suite.yaml # EDIT: your own suite, from the root of your repository
  SWEEP_REPOSITORY: ${{ github.repository }} # EDIT: OWNER/NAME of your copy of sweep
  SWEEP_REF: "" # EDIT: its tag or commit; empty follows its default branch
  STRICT: "" # EDIT: 1 also fails a night on which a sweep could not be judged
  SWEEP: .sweep/bin/sweep
  NIGHT: .sweep/night-${{ github.run_id }} # so that a runner's leftovers never pass for tonight's
  STORE: .sweep/store

jobs:
  measure:
    runs-on: [self-hosted, gpu] # EDIT: your GPU runners' labels
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1] # EDIT: [1, 2, 3] spreads the suite over three runners
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ env.SWEEP_REPOSITORY }}
          ref: ${{ env.SWEEP_REF }}
          token: ${{ secrets.SWEEP_TOKEN || github.token }}
          path: .sweep
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: .sweep/go.mod
          cache: false # a self-hosted runner keeps its own
      - name: Build
        run: make -C .sweep build
      - name: Run
        run: make -f .sweep/nightly/nightly.mk nightly-run
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - name: Upload the shard
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ env.NIGHT }}
          include-hidden-files: true
          overwrite: true
          retention-days: 7

  judge:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write # for the branch that holds the baseline and the history
    env:
      ACCEPT: ${{ inputs.accept }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: ${{ env.SWEEP_REPOSITORY }}
          ref: ${{ env.SWEEP_REF }}
          token: ${{ secrets.SWEEP_TOKEN || github.token }}
          path: .sweep
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: .sweep/go.mod
          cache-dependency-path: .sweep/go.sum
      - name: Build
        run: make -C .sweep build CGO_ENABLED=0
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ env.NIGHT }}
      - name: Fetch the baseline
        id: fetch
        run: make -f .sweep/nightly/nightly.mk nightly-fetch
      - name: Compare, and write the summary
        run: make -f .sweep/nightly/nightly.mk nightly-compare
      - name: Record the night
        if: ${{ !cancelled() && steps.fetch.outcome == 'success' }}
        run: make -f .sweep/nightly/nightly.mk nightly-record
      - name: Keep the baseline and the history
        # A trial on another branch is compared, and leaves no trace.
        if: ${{ !cancelled() && steps.fetch.outcome == 'success' && (github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch) }}
        run: make -f .sweep/nightly/nightly.mk nightly-push
      - name: Upload the charts and reports
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: charts
          path: ${{ env.NIGHT }}
          include-hidden-files: true
          overwrite: true
