name: piplug audit
description: Check a Claude Code marketplace or plugin, and show what a pull request changes in its behaviour
branding:
  icon: shield
  color: blue

inputs:
  path:
    description: The marketplace or plugin, relative to the workspace
    default: .
  base:
    description: Audit only what changed since this commit. Empty audits everything
    default: ${{ github.event.pull_request.base.sha }}
  shard:
    description: This job's share of the entries, as I/N
    default: 1/1
  fail-on:
    description: The mildest finding that fails the job (error, warning, note or never). Empty leaves it to the config
    default: ""
  config:
    description: The config file, if it is not piplug-audit.toml
    default: ""
  baseline:
    description: The baseline file, if it is not piplug-audit-baseline.json
    default: ""
  allow-local:
    description: Let entries point at loopback and at local repositories
    default: "false"
  token:
    description: A token that can read the private repositories on github.com that entries name
    default: ""

outputs:
  sarif:
    description: The path of the SARIF report
    value: ${{ steps.audit.outputs.sarif }}
  markdown:
    description: The path of the Markdown report, which is also the job's summary
    value: ${{ steps.audit.outputs.md }}
  html:
    description: The path of the HTML report
    value: ${{ steps.audit.outputs.html }}
  json:
    description: The path of the JSON report
    value: ${{ steps.audit.outputs.json }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    # `-I` keeps the audited checkout, which is the working folder, off Python's import path.
    - name: Install piplug
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/piplug"
        "$RUNNER_TEMP/piplug/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    # Any pull request can read a repository's caches, so a public one must not keep what a token fetched.
    - uses: actions/cache@v5
      if: ${{ !inputs.token || github.event.repository.private }}
      with:
        path: ${{ runner.temp }}/piplug-cache
        key: piplug-audit-${{ inputs.shard }}-${{ hashFiles('**/.claude-plugin/marketplace.json') }}
        restore-keys: piplug-audit-${{ inputs.shard }}-

    # Inputs arrive as variables, so that none can become part of the script.
    - id: audit
      name: Audit
      shell: bash
      env:
        TARGET: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        SHARD: ${{ inputs.shard }}
        FAIL_ON: ${{ inputs.fail-on }}
        CONFIG: ${{ inputs.config }}
        BASELINE: ${{ inputs.baseline }}
        ALLOW_LOCAL: ${{ inputs.allow-local }}
        PLUGINS_TOKEN: ${{ inputs.token }}
        REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
        REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/piplug-audit.XXXXXX")
        flags=("--shard=$SHARD" "--cache=$RUNNER_TEMP/piplug-cache")
        for suffix in sarif md html json; do
          flags+=("--save=$reports/audit.$suffix")
        done
        if [ -n "$BASE" ]; then
          # A change could make the folder look like a bare repository, with a history and a config of its own.
          git -C "$TARGET" -c safe.bareRepository=explicit rev-parse --git-dir > /dev/null
          if [ "$BASE" = "$REQUEST_BASE" ]; then
            # GitHub merges the request into the branch as it is now, which may be past the base that the event names.
            # The parents are read from the commit's text, since a shallow clone hides them.
            parents=$(git -C "$TARGET" cat-file commit HEAD | sed -n '1,/^$/s/^parent //p' | paste -sd ' ' -)
            read -r first second <<< "$parents"
            if [ "$second" = "$REQUEST_HEAD" ]; then BASE=$first; fi
          fi
          if ! commit=$(git -C "$TARGET" rev-parse --verify --quiet --end-of-options "$BASE^{commit}"); then
            git -C "$TARGET" fetch --quiet --no-tags --depth=1 origin --end-of-options "$BASE"
            commit=$(git -C "$TARGET" rev-parse "FETCH_HEAD^{commit}")
          fi
          flags+=("--base=$commit")
        fi
        if [ -n "$FAIL_ON" ]; then flags+=("--fail-on=$FAIL_ON"); fi
        if [ -n "$CONFIG" ]; then flags+=("--config=$CONFIG"); fi
        if [ -n "$BASELINE" ]; then flags+=("--baseline=$BASELINE"); fi
        if [ "$ALLOW_LOCAL" = true ]; then flags+=(--allow-local); fi
        if [ -n "$PLUGINS_TOKEN" ]; then export GH_TOKEN=$PLUGINS_TOKEN; fi

        # The report quotes the plugins' text, which the runner must not take for workflow commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        status=0
        "$RUNNER_TEMP/piplug/bin/piplug" audit "${flags[@]}" -- "$TARGET" 2>&1 || status=$?
        echo "::$token::"

        if [ -f "$reports/audit.json" ]; then
          for suffix in sarif md html json; do
            echo "$suffix=$reports/audit.$suffix" >> "$GITHUB_OUTPUT"
          done
          cat "$reports/audit.md" >> "$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"
