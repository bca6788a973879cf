"""The check's environment: as the caller had it, and which parts of it bind a pass."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# Git sets these for its subcommands and hooks. A check that inherits them and runs Git on a
# scratch repository would act on the user's instead.
GIT_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX")
_NOT_PASSED_ON = (*GIT_LOCATION, "GIT_IMPLICIT_WORK_TREE", "GIT_EXEC_PATH", "CLICK_KEY")

# These say which terminal, agent session or CI run this is. A final * matches any ending.
NOISE = {
    "Shell": "_ OLDPWD PWD SHLVL PS1 PS2 PROMPT_COMMAND LS_COLORS LSCOLORS STARSHIP_* "
    "HISTFILE HISTFILESIZE HISTSIZE HISTCONTROL HISTTIMEFORMAT "
    "ATUIN_* DIRENV_DIFF DIRENV_WATCHES __MISE_* GIT_EDITOR GIT_PAGER GH_PAGER PAGER",
    "Terminal": "TMUX TMUX_PANE STY WINDOWID TERM_SESSION_ID TERM_PROGRAM* ITERM_* KITTY_* "
    "WEZTERM_* ALACRITTY_* GHOSTTY_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION ZELLIJ* WT_SESSION "
    "WT_PROFILE_ID VSCODE_* GPG_TTY",
    "Login session": "SSH_AGENT_PID SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_ID "
    "XDG_VTNR SECURITYSESSIONID XPC_SERVICE_NAME INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID "
    "WSL_INTEROP",
    "Agent": "AI_AGENT CLAUDECODE CLAUDE_CODE_* CLAUDE_PID CLAUDE_EFFORT CLAUDE_ENV_FILE "
    "CLAUDE_PROJECT_DIR COREPACK_ENABLE_AUTO_PIN NoDefaultCurrentDirectoryInExePath "
    "CODEX_SESSION_ID CODEX_THREAD_ID CODEX_TOOL_CALL_ID CODEX_MANAGED_* CODEX_CI CODEX_VERSION "
    "CODEX_APPLY_PATCH_* GEMINI_CLI* CURSOR_AGENT CURSOR_TRACE_ID",
    "Git": "GIT_AUTHOR_DATE GIT_TRACE2*",
    "GitHub Actions": "GITHUB_RUN_* GITHUB_JOB GITHUB_SHA GITHUB_WORKFLOW* GITHUB_ACTION "
    "GITHUB_ACTION_* GITHUB_ACTOR* GITHUB_TRIGGERING_ACTOR GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH "
    "GITHUB_STATE GITHUB_STEP_SUMMARY RUNNER_NAME RUNNER_TRACKING_ID ACTIONS_* GITHUB_ARTIFACTS*",
    "GitLab CI": "CI_JOB_* CI_PIPELINE_ID CI_PIPELINE_IID CI_PIPELINE_URL CI_PIPELINE_CREATED_AT "
    "CI_RUNNER_* CI_CONCURRENT_* CI_COMMIT_SHA CI_COMMIT_SHORT_SHA CI_COMMIT_BEFORE_SHA "
    "CI_COMMIT_TIMESTAMP CI_COMMIT_TITLE CI_COMMIT_MESSAGE* CI_COMMIT_DESCRIPTION CI_COMMIT_AUTHOR "
    "CI_COMMIT_USER_* CI_PIPELINE_NAME CI_UPSTREAM_JOB_ID CI_UPSTREAM_PIPELINE_ID "
    "CI_REPOSITORY_URL CI_REGISTRY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD CI_MERGE_REQUEST_DIFF_ID "
    "CI_MERGE_REQUEST_TITLE CI_MERGE_REQUEST_DESCRIPTION* CI_MERGE_REQUEST_SOURCE_BRANCH_SHA "
    "GITLAB_USER_* GITLAB_ENV HOSTNAME",
    "Jenkins": "BUILD_ID BUILD_NUMBER BUILD_URL BUILD_TAG BUILD_DISPLAY_NAME EXECUTOR_NUMBER "
    "NODE_NAME RUN_DISPLAY_URL RUN_ARTIFACTS_DISPLAY_URL RUN_CHANGES_DISPLAY_URL "
    "RUN_TESTS_DISPLAY_URL JENKINS_NODE_COOKIE JENKINS_SERVER_COOKIE HUDSON_COOKIE "
    "HUDSON_SERVER_COOKIE GIT_COMMIT GIT_PREVIOUS_COMMIT GIT_PREVIOUS_SUCCESSFUL_COMMIT",
    "Buildkite": "BUILDKITE_BUILD_* BUILDKITE_JOB_ID BUILDKITE_JOB_LOG_TMPFILE BUILDKITE_STEP_ID "
    "BUILDKITE_GROUP_ID BUILDKITE_COMMIT BUILDKITE_MESSAGE BUILDKITE_RETRY_COUNT "
    "BUILDKITE_ENV_FILE BUILDKITE_ENV_JSON_FILE BUILDKITE_REBUILT_FROM_* BUILDKITE_AGENT_ID "
    "BUILDKITE_AGENT_NAME BUILDKITE_AGENT_PID BUILDKITE_AGENT_ACCESS_TOKEN "
    "BUILDKITE_AGENT_JOB_API_*",
    "CircleCI": "CIRCLE_BUILD_* CIRCLE_WORKFLOW_* CIRCLE_PIPELINE_ID CIRCLE_PIPELINE_NUMBER "
    "CIRCLE_PREVIOUS_BUILD_NUM CIRCLE_SHA1 CIRCLE_JOB CIRCLE_USERNAME CIRCLE_OIDC_TOKEN* "
    "CIRCLE_INTERNAL_*",
    "Ours": "CLICK_OBSERVER CLICK_BASE",
}
_PROXIES = tuple(f"{kind}_PROXY" for kind in ("HTTP", "HTTPS", "ALL", "NO", "FTP", "GRPC", "RSYNC"))
# Git hands these to its hooks, and only Git reads them.
GIT_IDENTITY = (
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_REFLOG_ACTION"),
    *("GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_COMMITTER_DATE"),
)
UMASK, USER_ID = "(umask)", "(user id)"


class Names:
    """A set of variable names, where a final * matches any ending."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._whole = set(patterns)
        self._starts = tuple(name[:-1] for name in self._whole if name.endswith("*"))

    def __contains__(self, name: str) -> bool:
        return name in self._whole or name.startswith(self._starts)


def callers_environment() -> dict[str, str]:
    """The environment that the command would have had without `git click` in front of it."""
    env = dict(os.environ)
    if sys.platform == "linux" and "LC_CTYPE" in env:
        # Python sets this by itself under the C locale. The kernel still has the original.
        with open("/proc/self/environ", "rb") as block:
            original = (b"\0" + block.read()).partition(b"\0LC_CTYPE=")
        env["LC_CTYPE"] = os.fsdecode(original[2].partition(b"\0")[0])
        if not original[1]:
            del env["LC_CTYPE"]
    if (prefix := env.get("GIT_EXEC_PATH")) and "PATH" in env:
        while env["PATH"].startswith(prefix + os.pathsep):
            env["PATH"] = env["PATH"][len(prefix) + 1 :]
    for name in _NOT_PASSED_ON:
        env.pop(name, None)
    return env


def is_proxy(name: str) -> bool:
    return name.upper().endswith(_PROXIES) or name.startswith(
        ("CLOUDSDK_PROXY_", "GIT_SSH_COMMAND")
    )


def binding(
    env: dict[str, str], bind: Iterable[str], ignore: Iterable[str]
) -> Iterable[tuple[str, str]]:
    """The variables that bind a pass, with their values."""
    bound, ignored = Names(bind), Names([*" ".join(NOISE.values()).split(), *ignore])
    values = {name: value for name, value in env.items() if name in bound or name not in ignored}
    if sys.platform != "win32":
        umask = os.umask(0o077)
        os.umask(umask)
        values |= {UMASK: str(umask), USER_ID: str(os.geteuid())}
    return values.items()


def programs(name: str, env: dict[str, str], folder: str, most: int = 1) -> list[str]:
    """The first `most` different programs that `name` leads to, as a shell would search."""
    if os.sep in name or "/" in name:
        places = [""]
    else:
        places = env.get("PATH", os.defpath).split(os.pathsep)
    endings = [*env.get("PATHEXT", ".EXE").split(";"), ""] if os.name == "nt" else [""]
    found: dict[tuple[int, int], str] = {}
    for place in places:
        for ending in endings:
            path = os.path.join(folder, place, name + ending)
            if os.access(path, os.X_OK) and os.path.isfile(path):
                same_folder = os.stat(os.path.dirname(path))
                found.setdefault((same_folder.st_dev, same_folder.st_ino), path)
        if len(found) >= most:
            break
    return list(found.values())[:most]
