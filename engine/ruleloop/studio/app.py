"""The page's files, and `POST api/JOB` for each job."""

from __future__ import annotations

import inspect
import mimetypes
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ruleloop import limits
from ruleloop.server.wire import Answer, Refusal, refusal_of
from ruleloop.studio.gate import Gate
from ruleloop.studio.jobs import conversations, drafts, forms, overview, review, tables
from ruleloop.studio.jobs.chats import Chats, chat_setup
from ruleloop.studio.workspace import Workspace

_JOBS: tuple[Callable[..., Any], ...] = (
    *(drafts.status, drafts.read_text, drafts.write_text, drafts.check_text, drafts.undo, drafts.discard, drafts.save),
    *(overview.diagram, overview.traffic),
    *(tables.table, tables.table_marks, tables.check_cell, tables.edit_cell, tables.edit_row, tables.try_facts),
    *(forms.forms, forms.set_entry, forms.add_item, forms.remove_item, forms.add_example),
    *(review.changes, review.check, review.tests, review.impact),
    *(conversations.conversations, conversations.conversation, conversations.settle, conversations.keep_conversation),
    chat_setup,
)


def build_app(space: Workspace, token: str, port: int) -> ASGIApp:
    chats = Chats()

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await chats.close()

    # Windows may have registered .js as plain text, which no browser runs as a module.
    mimetypes.add_type("text/javascript", ".js")
    jobs: list[Callable[..., Any]] = [*_JOBS, chats.start_chat, chats.say, chats.keep_chat]
    page = Mount("", StaticFiles(packages=[("ruleloop.studio", "static")], html=True))
    routes = [Mount(f"/{token}", routes=[*(_route(job, space) for job in jobs), page])]
    return Gate(Starlette(routes=routes, lifespan=lifespan, max_body_size=2 * limits.FILE_BYTES), token, port)


def _route(job: Callable[..., Any], space: Workspace) -> Route:
    """A request is checked against the job's own signature."""
    _, *parameters = inspect.signature(job, eval_str=True).parameters.values()
    fields = [(p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters]
    shape = msgspec.defstruct("Arguments", fields, forbid_unknown_fields=True)

    async def endpoint(request: Request) -> Response:
        try:
            arguments = msgspec.structs.asdict(msgspec.json.decode(await request.body(), type=shape))
        except (ValueError, RecursionError) as error:
            return Refusal(400, "bad_request", f"{error}.").response()
        try:
            if inspect.iscoroutinefunction(job):
                return Answer(await job(space, **arguments))
            return Answer(await run_in_threadpool(job, space, **arguments))
        except OSError as error:
            return Refusal(422, "refused", f"{error.strerror or error}.").response()
        except Exception as error:
            return refusal_of(error).response()

    return Route(f"/api/{job.__name__}", endpoint, methods=["POST"])
