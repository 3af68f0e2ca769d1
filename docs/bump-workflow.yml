# Copy this to .github/workflows/bump.yml, and point `pip install` at the commit of piplug that you trust.
# In the repository's settings, allow GitHub Actions to create pull requests.
# If entries name private repositories, put a token that can read them in the secret PLUGINS_TOKEN.
name: Bump pins

on:
  schedule:
    - cron: "43 5 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: bump

jobs:
  bump:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "git+https://github.com/OWNER/piplug@COMMIT"

      - name: Move the pins
        env:
          GH_TOKEN: ${{ secrets.PLUGINS_TOKEN }}
        run: |
          # Errors quote the plugins' text, which the runner must not take for workflow commands.
          token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$token"
          status=0
          piplug marketplace bump --format markdown 2>&1 > "$RUNNER_TEMP/bump.md" || status=$?
          echo "::$token::"
          cat "$RUNNER_TEMP/bump.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$status"

      # A dead source fails the job, but the other pins have still moved.
      - name: Open or update the pull request
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if git diff --quiet; then
            # With no pull request to say what is held back, only a failure is noticed.
            if grep -q '^### Held back' "$RUNNER_TEMP/bump.md"; then
              echo "::error::Nothing moved, and an entry is held back. The job's summary says why."
              exit 1
            fi
            exit 0
          fi
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --all --message 'Bump plugin pins'
          git push --force origin HEAD:refs/heads/piplug-bump
          number=$(gh pr list --head piplug-bump --json number,isCrossRepository \
            --jq 'map(select(.isCrossRepository | not))[0].number // empty')
          if [ -n "$number" ]; then
            gh pr edit "$number" --body-file "$RUNNER_TEMP/bump.md"
          else
            gh pr create --head piplug-bump --title 'Bump plugin pins' --body-file "$RUNNER_TEMP/bump.md"
          fi
