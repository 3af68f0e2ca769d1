# Copy this to .github/workflows/audit.yml, and point `uses` at the commit of piplug that you trust.
# If entries name private repositories, put a token that can read them in the secret PLUGINS_TOKEN.
name: Audit

on:
  pull_request:
  schedule:
    # A pin can die with no change to the catalog.
    - cron: "17 4 * * *"

permissions:
  contents: read

jobs:
  changes:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - id: audit
        uses: OWNER/piplug@COMMIT
        with:
          token: ${{ secrets.PLUGINS_TOKEN }}
      # A fork's token cannot comment; its report is in the job's summary.
      - name: Comment on the pull request
        if: ${{ !cancelled() && steps.audit.outputs.markdown && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          REPORT: ${{ steps.audit.outputs.markdown }}
        run: gh pr comment "$NUMBER" --body-file "$REPORT" --edit-last --create-if-none

  everything:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions:
      actions: read  # upload-sarif reads its own run, which in a private repository needs this
      contents: read
      security-events: write
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
      - id: audit
        uses: OWNER/piplug@COMMIT
        with:
          shard: ${{ matrix.shard }}/4
          fail-on: error
          token: ${{ secrets.PLUGINS_TOKEN }}
      # A private repository needs code scanning turned on for this step.
      - if: ${{ !cancelled() && steps.audit.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.audit.outputs.sarif }}
          category: piplug-${{ matrix.shard }}
      - if: ${{ !cancelled() && steps.audit.outputs.html }}
        uses: actions/upload-artifact@v6
        with:
          name: audit-${{ matrix.shard }}
          path: ${{ steps.audit.outputs.html }}
