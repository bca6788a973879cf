"""Runs one conversation of a real client against a model that follows a script.

    scripted_model.py STEPS CLIENT...

STEPS is a JSON list of [tool, arguments] calls; null ends a turn. Prints what the model was sent.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 18_080


def as_openai(call, tag):
    if call is None:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Finished."}],
        }
    elif isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": tag, "name": call[0], "input": call[1]}
    else:
        item = {
            "type": "function_call",
            "call_id": tag,
            "name": call[0],
            "arguments": json.dumps(call[1]),
        }
    yield "response.created", {"response": {"id": tag}}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": tag}}


def as_anthropic(call, tag):
    tokens = {"input_tokens": 5, "output_tokens": 5}
    yield (
        "message_start",
        {
            "message": {
                "id": tag,
                "type": "message",
                "role": "assistant",
                "model": "scripted",
                "content": [],
                "usage": tokens,
            }
        },
    )
    opening = (
        {"type": "tool_use", "id": tag, "name": call[0], "input": {}}
        if call
        else {"type": "text", "text": ""}
    )
    rest = (
        {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        if call
        else {"type": "text_delta", "text": "Finished."}
    )
    yield "content_block_start", {"index": 0, "content_block": opening}
    yield "content_block_delta", {"index": 0, "delta": rest}
    yield "content_block_stop", {"index": 0}
    yield (
        "message_delta",
        {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": tokens},
    )
    yield "message_stop", {}


def as_google(call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Finished."}
    return {"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}


def texts_in(value):
    if isinstance(value, str):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for each in inner for text in texts_in(each)]


class Model(BaseHTTPRequestHandler):
    steps, heard = (), ""

    def log_message(self, *_):
        pass

    def do_POST(self):
        request, call = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), None
        if request.get("tools") and "count" not in self.path.lower():  # others are housekeeping
            call = next(Model.steps, None)
            Model.heard = "\n".join(
                texts_in([request.get(key) for key in ("input", "messages", "contents")])
            )
            ids = re.findall(r"CLICK_CONTRACT_ID=(ctr_\w+)", Model.heard) or [""]
            call = json.loads(json.dumps(call).replace("LAST_CONTRACT_ID", ids[-1]))
        kind, tag = "text/event-stream", "id_" + os.urandom(6).hex()
        if "count" in self.path.lower():
            kind, body = "application/json", '{"input_tokens": 5, "totalTokens": 5}'
        elif ":streamGenerate" in self.path:
            body = f"data: {json.dumps(as_google(call))}\n\n"
        elif ":generate" in self.path:
            kind, body = "application/json", json.dumps(as_google(None))
        else:
            events = (as_openai if "/responses" in self.path else as_anthropic)(call, tag)
            body = "".join(
                f"event: {name}\ndata: {json.dumps({'type': name, **it})}\n\n"
                for name, it in events
            )
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network of its own"
    Model.steps = iter(json.loads(sys.argv[1]))
    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True
    ).start()
    done = subprocess.run(sys.argv[2:], stdout=sys.stderr)
    print(Model.heard)
    sys.exit(done.returncode)
