# Include this file and extend `.git-click`, in an image that has git click and your checks' tools.
#
# To publish receipts, set CLICK_PUSH_URL to the repository's URL with a token that may push.
# To share baselines between jobs, set CLICK_KEY. Make both protected variables.
.git-click:
  script:
    - |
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
      base="${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-}"
      if [ -n "$base" ] || [ "${CI_COMMIT_BRANCH:-}" != "$CI_DEFAULT_BRANCH" ]; then
        base="refs/heads/${base:-$CI_DEFAULT_BRANCH}"
        fetch_base
      else
        # A first push or a scheduled run has no base, and a force-push may have removed it.
        base="$CI_COMMIT_BEFORE_SHA"
        if [ -z "$(echo "$base" | tr -d 0)" ] || ! fetch_base; then
          git ls-remote origin HEAD > /dev/null  # an outage is not a force-push
          echo "There is no base, so no receipt counts and every check runs."
          base=""
        fi
      fi
      base="${base:+$(git rev-parse 'FETCH_HEAD^{commit}')}"
    - git click sync --fetch-only origin || echo "The evidence could not be fetched."
    - env -u CLICK_PUSH_URL git click check --ci --run --base "$base" --summary git-click.md
  after_script:
    - if [ -n "${CLICK_PUSH_URL:-}" ]; then git click sync "$CLICK_PUSH_URL"; fi
  artifacts:
    when: always
    expose_as: git click summary
    paths: [git-click.md]
