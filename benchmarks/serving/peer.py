"""The peer: FastAPI and ONNX Runtime, each answer committed first, by group commit in a thread.

It is given every advantage that keeps it that stack: orjson, no response model, no key, no statutory check,
no metrics, and one record a request.
"""

import asyncio
import json
import os
import sqlite3
import threading
import time
import uuid
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
import onnxruntime
import orjson
import psycopg
from fastapi import FastAPI, Response
from pydantic import BaseModel, create_model

FOLDER = Path(os.environ["PEER_FOLDER"])
NAMES, LEVELS = json.loads((FOLDER / "columns.json").read_text())
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
SESSIONS = {path.stem: onnxruntime.InferenceSession(path, options) for path in FOLDER.glob("*.onnx")}
Features: Any = create_model("Features", **dict.fromkeys(NAMES, float))  # type: ignore[call-overload]
waiting: SimpleQueue[tuple[tuple[Any, ...], asyncio.Future[None]]] = SimpleQueue()
app = FastAPI()


class One(BaseModel):
    features: Features


class Many(BaseModel):
    rows: list[Features]


def connect() -> tuple[Any, str]:
    """With the driver's mark for a parameter."""
    if url := os.environ["PEER_POSTGRES"]:
        return psycopg.connect(url), "%s"
    database = sqlite3.connect(FOLDER / "peer.db")
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
    return database, "?"


def commit_groups() -> None:
    database, mark = connect()
    cursor = database.cursor()
    cursor.execute(
        "CREATE TABLE peer_predictions (id TEXT, time FLOAT, rows INT, inputs BYTEA, answers BYTEA)"
    )
    insert = f"INSERT INTO peer_predictions VALUES ({', '.join([mark] * 5)})"
    while True:
        group = [waiting.get()]
        while not waiting.empty():
            group.append(waiting.get())
        cursor.executemany(insert, [row for row, _ in group])
        database.commit()
        group[0][1].get_loop().call_soon_threadsafe(release, [future for _, future in group])


def release(futures: list[asyncio.Future[None]]) -> None:
    for future in futures:
        if not future.done():
            future.set_result(None)


async def answer(model: str, rows: list[Any]) -> bytes:
    values = [list(row.__dict__.values()) for row in rows]
    labels, shares = SESSIONS[model].run(None, {"X": np.array(values, dtype=np.float32)})
    call = uuid.uuid4().hex
    answers = orjson.dumps(
        [
            {
                "id": f"{call}-{place}",
                "label": LEVELS[label],
                "probabilities": dict(zip(LEVELS, own, strict=True)),
            }
            for place, (label, own) in enumerate(zip(labels.tolist(), shares.tolist(), strict=True))
        ]
    )
    committed = asyncio.get_running_loop().create_future()
    waiting.put(((call, time.time(), len(rows), orjson.dumps(values), answers), committed))
    await committed
    return answers


@app.post("/{model}/predict")
async def predict(model: str, body: One) -> Response:
    return Response((await answer(model, [body.features]))[1:-1], media_type="application/json")


@app.post("/{model}/predict/batch")
async def predict_batch(model: str, body: Many) -> Response:
    return Response(b'{"predictions":%b}' % await answer(model, body.rows), media_type="application/json")


threading.Thread(target=commit_groups, daemon=True).start()
