"""Shell completion. Typer's own scripts would take over the completion of `git` itself."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from clickgit.cli.options import COMPLETING

# Git's completion calls a function of these names for `git click`.
_SCRIPTS = {
    "bash": f"""\
_git_click() {{
  local at=0
  while [[ $at -lt $COMP_CWORD && ${{COMP_WORDS[at]}} != *click ]]; do at=$((at + 1)); done
  COMPREPLY=($(COMP_WORDS="${{COMP_WORDS[*]:at}}" COMP_CWORD=$((COMP_CWORD - at)) \\
    {COMPLETING}=complete_bash git-click))
}}
complete -o default -F _git_click git-click
""",
    "zsh": f"""\
_git-click() {{
  eval "$(_TYPER_COMPLETE_ARGS="${{words[1,CURRENT]}}" {COMPLETING}=complete_zsh git-click)"
}}
compdef _git-click git-click
""",
}


class Shell(StrEnum):
    bash = "bash"
    zsh = "zsh"


def print_script(shell: Annotated[Shell, typer.Argument(help="Your shell.")]) -> None:
    """Print a completion script for your shell's start-up file to source."""
    print(_SCRIPTS[shell], end="")
