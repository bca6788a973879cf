# Include this file and extend `.git-click`, in an image that has git click and your checks' tools.
#
# To publish receipts, set CLICK_PUSH_URL to the repository's URL with a token that may push.
# To share baselines between jobs, set CLICK_KEY. Make both protected variables.
.git-click:
  script:
    - |
      if [ -n "${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-}" ]; then
        base="refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
      elif [ "${CI_COMMIT_BRANCH:-}" = "$CI_DEFAULT_BRANCH" ]; then
        base="$CI_COMMIT_BEFORE_SHA"
      else
        base="refs/heads/$CI_DEFAULT_BRANCH"
      fi
      # A first push or a scheduled run has no base. Then no receipt counts, and everything runs.
      case "$base" in
        *[!0]*)
          depth=""
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth="--depth=1"; fi
          git fetch --quiet --no-tags $depth -- origin "$base"
          base="$(git rev-parse 'FETCH_HEAD^{commit}')"
          ;;
        *) base="" ;;
      esac
    - git click sync --fetch-only origin || echo "The evidence could not be fetched."
    - env -u CLICK_PUSH_URL git click check --ci --run --base "$base" --summary git-click.md
  after_script:
    - if [ -n "${CLICK_PUSH_URL:-}" ]; then git click sync "$CLICK_PUSH_URL"; fi
  artifacts:
    when: always
    expose_as: git click summary
    paths: [git-click.md]
