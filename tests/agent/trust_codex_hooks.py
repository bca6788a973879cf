"""Does what a user does on Codex's first start: trusts the hooks that it lists."""

import json
import os
import subprocess
from pathlib import Path

with subprocess.Popen(["codex", "app-server"], stdin=-1, stdout=-1, text=True) as server:

    def ask(method, params):
        print(
            json.dumps({"id": method, "method": method, "params": params}),
            file=server.stdin,
            flush=True,
        )
        return next(it["result"] for it in map(json.loads, server.stdout) if it.get("id") == method)

    ask("initialize", {"clientInfo": {"name": "test", "version": "1"}})
    print('{"method": "initialized"}', file=server.stdin, flush=True)
    hooks = ask("hooks/list", {"cwds": [os.getcwd()]})["data"][0]["hooks"]

assert hooks
with Path("~/.codex/config.toml").expanduser().open("a") as config:
    for hook in hooks:
        config.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
        for name, value in zip(
            ("trusted_hash", "trusted_content_hash"), hook["currentHash"].split("/"), strict=False
        ):
            config.write(f'{name} = "{value}"\n')
