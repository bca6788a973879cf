"""Writes what comes from the code: schemas, the command reference, the man page and plugins."""

import json
import re
from pathlib import Path

from clickgit import __version__
from clickgit.agent.guarded.contract import Contract
from clickgit.base.environment import NOISE
from clickgit.cli.app import program
from clickgit.inputs.selectors import TOOLS
from clickgit.ui_facts.models import openai_tools
from clickgit_hooks.plugins import marketplace
from clickgit_policy.load import schemas

DOCS = Path(__file__).parents[1] / "docs"
PROGRAM = program()


def commands(group=PROGRAM, prefix="git click"):
    """Each command's usage, description, and (option, help) rows."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
            continue
        context = command.context_class(command, info_name=name)
        usage = " ".join([prefix, name, *command.collect_usage_pieces(context)])
        records = filter(None, (each.get_help_record(context) for each in command.params))
        rows = [(re.sub(r" <(list|str|path).*", "", option), text) for option, text in records]
        paragraphs = [" ".join(text.split()) for text in command.help.split("\n\n")]
        yield f"{prefix} {name}", usage, paragraphs, rows


def reference():
    lines = ["# Commands", "", "Written by `scripts/generate_docs.py`.", ""]
    for name, usage, paragraphs, rows in commands():
        lines += [f"## {name}", "", "```", usage, "```", "", "\n\n".join(paragraphs), ""]
        lines += [f"- `{option}`: {' '.join(text.split())}" for option, text in rows] + [""]
    return "\n".join(lines)


def man_page():
    def roff(text):
        return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")

    lines = [".TH GIT-CLICK 1", ".SH NAME", "git-click \\- " + PROGRAM.help, ".SH COMMANDS"]
    for _, usage, paragraphs, rows in commands():
        lines += [f'.SS "{roff(usage)}"', "\n.PP\n".join(map(roff, paragraphs))]
        lines += [f'.TP\n.B "{roff(option)}"\n{roff(text)}' for option, text in rows]
    return "\n".join(lines) + "\n"


def with_list(page, name, rows):
    """The page, with what stands between the list's two markers written anew."""
    marker = f"<!-- {name} -->"
    text = "\n".join([marker, *rows, marker])
    return re.sub(f"{marker}.*{marker}", lambda _: text, (DOCS / page).read_text(), flags=re.S)


def pages():
    def names(text):
        return ", ".join(f"`{name}`" for name in text.split())

    noise = [f"- {group}: {names(text)}" for group, text in NOISE.items()]
    selectors = [f"- {tool.name}: {names(tool.variables)}" for tool in TOOLS]
    found = {
        "commands.md": reference(),
        "git-click.1": man_page(),
        "reuse.md": with_list("reuse.md", "noise", noise),
        "receipts.md": with_list("receipts.md", "selectors", selectors),
    }
    found |= {f"../{path}": text for path, text in marketplace(__version__).items()}
    for path, schema in (schemas() | {"contract": Contract.model_json_schema()}).items():
        found[f"schemas/{Path(path).stem}.schema.json"] = json.dumps(schema, indent=2) + "\n"
    found["openai-tools.json"] = json.dumps(openai_tools(), indent=2) + "\n"
    return found


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / name).parent.mkdir(parents=True, exist_ok=True)
        (DOCS / name).write_text(text)
