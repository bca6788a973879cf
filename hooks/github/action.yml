name: git click
description: Skip the checks that receipts already cover, run the rest, and publish their receipts.

inputs:
  base:
    description: >-
      The commit or branch whose signers, checks and policy count. By default the tip of a pull
      request's base branch; on the default branch, the commit before the push; otherwise
      the default branch.
    default: ""
  key:
    description: A secret that lets jobs share baselines. Give it to protected branches only.
    default: ""
  checks:
    description: Set to false to leave the checks alone, and only query facts.
    default: "true"
  part:
    description: >-
      In a matrix, this job's share of the checks, as I/N. A later job with `run: "false"` is the gate.
    default: ""
  run:
    description: Set to false to run nothing, and only fail unless receipts cover the commit.
    default: "true"
  publish:
    description: "Whether to push the receipts. That needs the permission `contents: write`."
    default: "true"
  app-name:
    description: Also list this application's UI facts in the job's summary.
    default: ""
  app-version:
    description: Only the facts of this version.
    default: ""
  min-score:
    description: Only the facts with at least this score.
    default: "0.5"
  install:
    description: Set to false if git click is already on PATH.
    default: "true"

runs:
  using: composite
  steps:
    - name: Look for a Python that can run git click
      id: found
      if: inputs.install == 'true'
      shell: bash
      run: |
        if python3 -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
          echo "python=python3" >> "$GITHUB_OUTPUT"
        fi

    - name: Bring a Python for git click alone
      id: brought
      if: inputs.install == 'true' && steps.found.outputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install git click
      if: inputs.install == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.found.outputs.python || steps.brought.outputs.python-path }}
      run: |
        # Only its program goes on PATH, so that the checks keep their own Python.
        "$PYTHON" -I -m venv "$RUNNER_TEMP/git-click"
        "$RUNNER_TEMP/git-click/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH/../.."
        mkdir -p "$RUNNER_TEMP/git-click/only"
        ln -sf ../bin/git-click "$RUNNER_TEMP/git-click/only/git-click"
        echo "$RUNNER_TEMP/git-click/only" >> "$GITHUB_PATH"

    - name: Fetch the base and the evidence
      id: fetch
      shell: bash
      env:
        CLICK_KEY: ${{ inputs.key }}
        ASKED: ${{ inputs.base }}
        # Branches, as the commit ids in an event may be long out of date.
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.ref }}
        MERGE_QUEUE_BASE: ${{ github.event.merge_group.base_ref }}
        BEFORE: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        fetch_base() {
          set -- --quiet --no-tags --no-recurse-submodules --refmap= -- origin "$base"
          cuts="$(git rev-parse --git-path shallow)"
          if [ ! -f "$cuts" ]; then git fetch "$@"; return; fi
          # --depth cuts history at the base. Undo that if the job has what lies behind it.
          cp "$cuts" "$cuts.before" && git fetch --depth=1 "$@" || return
          if GIT_SHALLOW_FILE="$cuts.before" git rev-list --quiet FETCH_HEAD -- 2>/dev/null; then
            mv "$cuts.before" "$cuts"
          fi
          rm -f "$cuts.before"
        }
        base="${ASKED:-${PULL_REQUEST_BASE:+refs/heads/$PULL_REQUEST_BASE}}"
        base="${base:-$MERGE_QUEUE_BASE}"
        if [ -n "$base" ] || [ "$GITHUB_REF" != "refs/heads/$DEFAULT_BRANCH" ]; then
          base="${base:-refs/heads/$DEFAULT_BRANCH}"
          fetch_base
        else
          # A first push or a scheduled run has no base, and a force-push may have removed it.
          base="$BEFORE"
          if [ -z "${base//0/}" ] || ! fetch_base; then
            git ls-remote origin HEAD > /dev/null  # an outage is not a force-push
            echo "There is no base, so no receipt counts and every check runs."
            base=""
          fi
        fi
        echo "base=${base:+$(git rev-parse 'FETCH_HEAD^{commit}')}" >> "$GITHUB_OUTPUT"
        git click sync --fetch-only origin || echo "::warning::The evidence could not be fetched."

    - name: Query UI facts
      if: inputs.app-name != ''
      shell: bash
      env:
        APP: ${{ inputs.app-name }}
        VERSION: ${{ inputs.app-version }}
        MIN_SCORE: ${{ inputs.min-score }}
      run: |
        git click sync --fetch-only --facts origin
        git click facts query --format markdown --min-score "$MIN_SCORE" \
          ${VERSION:+--version "$VERSION"} -- "$APP" | tee -a "$GITHUB_STEP_SUMMARY"

    - name: Run what is not covered
      if: inputs.checks == 'true'
      shell: bash
      env:
        CLICK_KEY: ${{ inputs.key }}
        CLICK_BASE: ${{ steps.fetch.outputs.base }}
        PART: ${{ inputs.part }}
        RUN: ${{ inputs.run }}
      run: |
        judge=(git click check --ci --base "$CLICK_BASE")
        part=$PART run=$RUN
        unset PART RUN  # or they would be inputs of every check
        if [ -n "$part" ]; then
          "${judge[@]}" || git click verify --part "$part"
        elif [ "$run" = true ]; then
          "${judge[@]}" --run --summary "$GITHUB_STEP_SUMMARY"
        else
          "${judge[@]}" --summary "$GITHUB_STEP_SUMMARY"
        fi

    - name: Publish the receipts
      if: ${{ !cancelled() && inputs.publish == 'true' }}
      shell: bash
      env:
        CLICK_KEY: ${{ inputs.key }}
      run: git click sync origin || echo "::warning::The receipts could not be published."
