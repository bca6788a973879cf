name: git click
description: Skip the checks that receipts already cover, run the rest, and publish their receipts.

inputs:
  base:
    description: >-
      The commit or branch whose signers, checks and policy count. By default a pull request's base;
      on the default branch, the commit before the push; otherwise the default branch.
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
    - name: Install git click
      if: inputs.install == 'true'
      shell: bash
      run: |
        # Only its program goes on PATH, so that the checks keep their own Python.
        python3 -m venv "$RUNNER_TEMP/git-click"
        "$RUNNER_TEMP/git-click/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../.."
        mkdir -p "$RUNNER_TEMP/git-click/only"
        ln -sf ../bin/git-click "$RUNNER_TEMP/git-click/only/git-click"
        echo "$RUNNER_TEMP/git-click/only" >> "$GITHUB_PATH"

    - name: Fetch the base and the evidence
      id: fetch
      shell: bash
      env:
        CLICK_KEY: ${{ inputs.key }}
        ASKED: ${{ inputs.base }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
        MERGE_QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        BEFORE: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        base="${ASKED:-${PULL_REQUEST_BASE:-$MERGE_QUEUE_BASE}}"
        if [ -z "$base" ] && [ "$GITHUB_REF" = "refs/heads/$DEFAULT_BRANCH" ]; then
          base="$BEFORE"
        elif [ -z "$base" ]; then
          base="refs/heads/$DEFAULT_BRANCH"
        fi
        # A first push or a scheduled run has no base. Then no receipt counts, and everything runs.
        if [ -n "${base//0/}" ]; then
          depth=()
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=(--depth=1); fi
          git fetch --quiet --no-tags "${depth[@]}" -- origin "$base"
          echo "base=$(git rev-parse 'FETCH_HEAD^{commit}')" >> "$GITHUB_OUTPUT"
        fi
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
