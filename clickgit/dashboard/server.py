"""The web server: the page, its data, and the routes for UI facts. Run by `lifecycle`."""

from __future__ import annotations

import asyncio
import json
import os
import secrets
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from clickgit import __version__
from clickgit.base.errors import Refusal, describe
from clickgit.dashboard import lifecycle
from clickgit.dashboard.page import page
from clickgit.dashboard.view import coverage_view, evidence_view
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.refs import NOTES
from clickgit.git.repository import Repository, discover
from clickgit.store import presence
from clickgit.store.receipt_notes import RECEIPTS
from clickgit.ui_facts import models, service
from clickgit.ui_facts.scoring import about
from clickgit.ui_facts.store import Store

LARGEST_BODY = 256 << 10
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

Fields = dict[str, Any]


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


async def _fields(request: Request) -> Fields:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LARGEST_BODY:
            raise Refusal(f"The body is over the limit of {LARGEST_BODY >> 10} KiB.")
    try:
        fields = dict(json.loads(body) if request.method == "POST" else {}, **request.query_params)
    except (ValueError, TypeError, RecursionError):
        raise Refusal("The body is not a JSON object.") from None
    if "db" in fields:
        raise Refusal("There is no `db`: the facts are this repository's.")
    return fields


class Server:
    def __init__(self, repository: Repository, port: int, token: str) -> None:
        self._repository, self._token = repository, token.encode()
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        # The store's locks keep processes apart, not threads.
        self._worker = ThreadPoolExecutor(1)
        self._coverage: tuple[object, object] = None, None
        self.last_request = time.monotonic()

    async def _guard(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        offered = request.headers.get("authorization", "").removeprefix("Bearer ")
        offered = offered or request.query_params.get("token", "")
        if request.headers.get("host") not in self._hosts:
            response = _json({"detail": "The Host header is not this server's."}, 400)
        elif not secrets.compare_digest(offered.encode("utf-8", "replace"), self._token):
            response = _json(
                {"detail": "Use the address that `git click dashboard status` prints."}, 401
            )
        else:
            self.last_request = time.monotonic()
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _endpoint(
        self, answer: Callable[[Fields], object]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                work = self._worker.submit(answer, await _fields(request))
                return _json(await asyncio.wrap_future(work))
            except Refusal as refusal:
                return _json(
                    {"detail": str(refusal)},
                    404 if isinstance(refusal, service.UnknownFact) else 422,
                )
            except Exception as error:
                return _json({"detail": describe(error)}, 500)

        return endpoint

    def _recent_coverage(self, _fields: Fields) -> object:
        notes = [*map(self._repository.ref_stamp, (RECEIPTS, NOTES))]
        stamp = self._repository.head_stamp(), notes, time.time() // 60
        if self._coverage[0] != stamp:
            self._coverage = stamp, coverage_view(self._repository)
        return self._coverage[1]

    def app(self) -> Starlette:
        repository, valid, html = self._repository, service.validated, page()

        def bootstrap(fields: Fields) -> Fields:
            asked = valid(models.Bootstrap, fields)
            return asked.model_dump() | {"context": service.bootstrap(Store(repository), asked)}

        reads: dict[str, Callable[[Fields], object]] = {
            "/api/evidence": lambda _: evidence_view(repository),
            "/api/coverage": self._recent_coverage,
            "/health": lambda _: {"status": "ok", "version": __version__},
            "/query": lambda it: service.query(Store(repository), valid(models.Query, it)),
            "/facts": lambda it: [
                f for f, _ in about(Store(repository).known(), it.get("app_name"))
            ],
            "/bootstrap": bootstrap,
        }
        writes: dict[str, Callable[[Fields], object]] = {
            "/fact": lambda it: service.add(Store(repository), valid(models.NewFact, it))[0],
            "/observe": lambda it: service.observe(
                Store(repository), valid(models.NewObservation, it)
            ),
        }
        routes = [Route("/", lambda _: HTMLResponse(html))]
        for method, table in (("GET", reads), ("POST", writes)):
            routes += (
                Route(path, self._endpoint(it), methods=[method]) for path, it in table.items()
            )
        return Starlette(
            routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._guard)]
        )


async def serve(repository: Repository, port: int, idle_seconds: float) -> None:
    listener, token = socket.create_server(("127.0.0.1", port)), secrets.token_urlsafe(24)
    port = listener.getsockname()[1]
    own = Server(repository, port, token)
    config = uvicorn.Config(
        own.app(),
        log_config=None,
        access_log=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    note: lifecycle.Address = {
        "pid": os.getpid(),
        "url": f"http://127.0.0.1:{port}/?token={token}",
        "port": port,
        "token": token,
    }
    presence.hold(PrivateFolder(repository), lifecycle.name_for(repository), note)
    serving = asyncio.create_task(server.serve([listener]))
    while not serving.done():
        await asyncio.wait([serving], timeout=min(1, idle_seconds))
        is_idle = time.monotonic() - own.last_request > idle_seconds
        server.should_exit |= is_idle or not os.path.isdir(repository.git_dir)


if __name__ == "__main__":
    try:
        asyncio.run(serve(discover(os.getcwd()), int(sys.argv[1]), float(sys.argv[2])))
    except OSError as error:
        sys.exit(describe(error))
