# Copy this file to .github/workflows/ in your agent's repository, beside a committed fptload.yaml.
# Set the repository variable FPTLOAD_REPOSITORY to owner/name of fptload's source.
# If that is private, also set the secret FPTLOAD_TOKEN to a token that can read it.
name: nightly

on:
  schedule:
    - cron: "17 19 * * *" # 02:17 in Hanoi
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with:
          repository: ${{ vars.FPTLOAD_REPOSITORY }}
          token: ${{ secrets.FPTLOAD_TOKEN || github.token }}
          path: .fptload
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: .fptload/go.mod
          cache-dependency-path: .fptload/go.sum
      - name: Install fptload
        run: CGO_ENABLED=0 go -C .fptload install ./cmd/fptload

      - name: Install your agent, and start its test services
        run: pip install -r requirements.txt # change this

      - name: Fetch the last night that passed
        uses: actions/cache@v5 # which saves only when the job succeeds
        with:
          path: baseline
          key: night-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: night-

      - name: Run the night
        # Give each ${NAME} of fptload.yaml here, under env.
        run: |
          baseline=$(test -f baseline/summary.json && echo baseline || true)
          fptload nightly --out results/night --tag "commit=${GITHUB_SHA:0:12}" ${baseline:+--baseline baseline}
          mkdir -p baseline && cp results/night/summary.json baseline/

      - name: Show the map
        if: ${{ !cancelled() && hashFiles('results/night/summary.json') != '' }}
        run: fptload report results/night --markdown >> "$GITHUB_STEP_SUMMARY"

      # The other files of the run folder hold prompts and answers.
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: night
          path: |
            results/night/report.html
            results/night/junit.xml
