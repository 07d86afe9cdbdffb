"""A small External Agent for FPT AI EOS, in front of a model with OpenAI's API.

It keeps the contract when its model is slow, refuses, or breaks off. README.md says how to run it.
"""

import asyncio
import json
import logging
import os
import random
import secrets
import sqlite3
from collections.abc import AsyncIterator, Callable

import httpx
from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

AGENT_KEY = os.getenv("AGENT_KEY", "")
DATABASE = os.getenv("DATABASE", "agent.db")
MODEL = os.getenv("MODEL", "gpt-4o-mini")
HEARTBEAT_SECONDS = float(os.getenv("HEARTBEAT_SECONDS", "5"))
MODEL_SILENCE_SECONDS = float(os.getenv("MODEL_SILENCE_SECONDS", "60"))
TURN_SECONDS = float(os.getenv("TURN_SECONDS", "240"))
RETRY_SECONDS = float(os.getenv("RETRY_SECONDS", "0.5"))
LONGEST_WAIT_SECONDS = float(os.getenv("LONGEST_WAIT_SECONDS", "30"))

TRIES = 3
KEPT_MESSAGES = 20  # of one thread
INSTRUCTIONS = "You are a helpful assistant. Answer in the language of the user."


class Message(BaseModel):
    role: str
    content: str


class Attachment(BaseModel):
    name: str


class Turn(BaseModel):
    """The fields of POST /runs that this agent uses. Ids stay strings: as floats they would be rounded."""

    runId: str
    threadId: str
    input: str
    history: list[Message] | None = None  # sent only when the user forks a thread
    attachments: list[Attachment] | None = None


class ModelError(Exception):
    """The model did not give a whole answer."""


log = logging.getLogger("agent")
model = httpx.AsyncClient(
    base_url=os.getenv("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    headers={"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    timeout=MODEL_SILENCE_SECONDS,
    # By default httpx opens 100 connections, and the next turn waits for one.
    limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
)

# A deploy keeps this file. Its statements take microseconds, so they may run on the event loop.
database = sqlite3.connect(DATABASE, check_same_thread=False)
database.executescript("""
    pragma journal_mode = wal;
    pragma synchronous = normal;
    create table if not exists threads (id text primary key, messages text not null);
    create table if not exists runs (id text primary key, frames text not null);
""")


def load_thread(thread_id: str) -> list[Message] | None:
    row = database.execute("select messages from threads where id = ?", [thread_id]).fetchone()
    return [Message(**message) for message in json.loads(row[0])] if row else None


def load_run(run_id: str) -> str | None:
    row = database.execute("select frames from runs where id = ?", [run_id]).fetchone()
    return str(row[0]) if row else None


def save(turn: Turn, conversation: list[Message], frames: str) -> None:
    """Stores the thread and the finished run together, or neither."""
    messages = json.dumps([dict(message) for message in conversation[-KEPT_MESSAGES:]])
    with database:
        database.execute("insert or replace into threads values (?, ?)", [turn.threadId, messages])
        database.execute("insert or replace into runs values (?, ?)", [turn.runId, frames])


async def call_model(messages: list[Message], on_text: Callable[[str], None]) -> None:
    """Streams one answer. Only a refusal is retried: after that the user has seen some words."""
    body = {"model": MODEL, "stream": True, "messages": [dict(message) for message in messages]}
    for attempt in range(1, TRIES + 1):
        async with model.stream("POST", "chat/completions", json=body) as response:
            if response.is_success:
                return await read_answer(response, on_text)
        temporary = response.status_code == 429 or response.is_server_error
        wait = retry_delay(response, attempt)
        if not temporary or attempt == TRIES or wait > LONGEST_WAIT_SECONDS:
            raise ModelError(f"HTTP {response.status_code}")
        await asyncio.sleep(wait)


def retry_delay(response: httpx.Response, attempt: int) -> float:
    """Returns the time that the model asked for, plus a random part so that turns do not retry together."""
    asked = response.headers.get("Retry-After", "")
    backoff = RETRY_SECONDS * 2.0 ** (attempt - 1) * random.uniform(0.5, 1)
    return backoff + (int(asked) if asked.isdecimal() else 0)


async def read_answer(response: httpx.Response, on_text: Callable[[str], None]) -> None:
    finish_reason = None
    async for line in response.aiter_lines():
        field, _, data = line.partition(":")
        if field != "data" or data.strip() == "[DONE]":
            continue
        for choice in json.loads(data).get("choices", []):
            finish_reason = choice.get("finish_reason") or finish_reason
            if text := choice.get("delta", {}).get("content"):
                on_text(text)
    # A stream can end cleanly in the middle of an answer. Only finish_reason tells the two apart.
    if finish_reason != "stop":
        raise ModelError(f"the answer is not whole: finish_reason is {finish_reason}")


def frame(kind: str, **fields: object) -> str:
    return "data: " + json.dumps({"type": kind, **fields}, ensure_ascii=False) + "\n\n"


async def answer(turn: Turn, send: Callable[[str], None]) -> None:
    """Sends the frames of one turn, up to its RUN_FINISHED or RUN_ERROR."""
    pieces: list[str] = []  # local, so that no other turn can see it
    start = frame("TEXT_MESSAGE_START", messageId="answer", role="assistant")
    end = frame("TEXT_MESSAGE_END", messageId="answer")
    ending = frame("RUN_FINISHED", outcome={"type": "success"})

    def on_text(text: str) -> None:
        if not pieces:
            send(start)
        pieces.append(text)
        send(frame("TEXT_MESSAGE_CONTENT", messageId="answer", delta=text))

    # An attachment's link is a secret, so the model gets only its name.
    files = "".join(f"\n(Attached: {file.name})" for file in turn.attachments or [])
    try:
        earlier = load_thread(turn.threadId) or turn.history or []
        conversation = [*earlier, Message(role="user", content=turn.input + files)]
        async with asyncio.timeout(TURN_SECONDS):
            await call_model([Message(role="system", content=INSTRUCTIONS), *conversation], on_text)
        text = "".join(pieces)
        if not text.strip():
            raise ModelError("the answer is empty")
        # Store the turn before its last frame goes out. A success that was not stored would be forgotten.
        whole = start + frame("TEXT_MESSAGE_CONTENT", messageId="answer", delta=text) + end + ending
        save(turn, [*conversation, Message(role="assistant", content=text)], whole)
    except Exception as error:
        # Send an error, not an apology: the Console would store an apology as a good answer.
        log.warning("run %r failed: %r", turn.runId, error)
        ending = frame("RUN_ERROR", message="The assistant could not answer. Please try again.")
    if pieces:
        send(end)
    send(ending)


async def stream(turn: Turn) -> AsyncIterator[str]:
    """Yields the turn's frames as they come, with heartbeats in between."""
    if finished := load_run(turn.runId):
        yield finished
        return

    # The Console waits only 10 s for the first frame or comment, so send one before any work.
    yield ": started\n\n"
    frames: asyncio.Queue[str] = asyncio.Queue()
    work = asyncio.create_task(answer(turn, frames.put_nowait))
    try:
        while not (work.done() and frames.empty()):
            try:
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    next_frame = await frames.get()
            except TimeoutError:
                next_frame = ": heartbeat\n\n"
            yield next_frame
    finally:
        # When the user presses Stop, the Console hangs up. This then closes the call to the model.
        work.cancel()


async def check_key(x_api_key: str = Header(default="")) -> None:
    if AGENT_KEY and not secrets.compare_digest(x_api_key.encode(), AGENT_KEY.encode()):
        raise HTTPException(status_code=401, detail="X-API-Key is missing or wrong")


app = FastAPI(dependencies=[Depends(check_key)], openapi_url=None)


@app.get("/health")
async def health() -> dict[str, str | list[str]]:
    return {"status": "ok", "protocolVersions": ["1"], "name": "example-agent", "version": "1"}


@app.post("/runs")
async def runs(turn: Turn) -> StreamingResponse:
    # These headers stop proxies from holding the stream back.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(stream(turn), media_type="text/event-stream", headers=headers)
