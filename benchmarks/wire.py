"""Whole model replies, and the size of a request, in the forms of the Gemini and Responses APIs."""

import json
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

MODEL = "gemini-helium"

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """One native tool call."""

    name: str
    arguments: Json


Part = str | Call


def gemini(parts: Sequence[Part]) -> Json:
    encoded: list[Json] = [
        {"text": part}
        if isinstance(part, str)
        else {"functionCall": {"name": part.name, "args": part.arguments}}
        for part in parts
    ]
    encoded[0]["thoughtSignature"] = "c2lnbmF0dXJl"
    return {
        "candidates": [{"content": {"role": "model", "parts": encoded}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 20, "totalTokenCount": 1020},
        "modelVersion": MODEL,
    }


def responses(parts: Sequence[Part]) -> list[Json]:
    usage = {"input_tokens": 1000, "output_tokens": 20, "total_tokens": 1020}
    name = f"resp_{uuid.uuid4().hex}"
    return [
        {"type": "response.created", "response": {"id": name}},
        *({"type": "response.output_item.done", "item": _item(part)} for part in parts),
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def _item(part: Part) -> Json:
    if isinstance(part, str):
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": part}]}
    call = {"name": part.name, "arguments": json.dumps(part.arguments)}
    return {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex[:8]}", **call}


def http_json(body: Json, status: str = "200 OK") -> bytes:
    return _http(status, "application/json", json.dumps(body))


def http_events(*events: Json) -> bytes:
    return _http("200 OK", "text/event-stream", "".join(f"data: {json.dumps(e)}\r\n\r\n" for e in events))


def _http(status: str, kind: str, body: str) -> bytes:
    return f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def characters(body: bytes) -> int:
    """What the model reads in a request: instructions, messages, and tool declarations as compact JSON."""
    return sum(map(len, _texts(json.loads(body))))


def _texts(value: object, key: str = "") -> Iterator[str]:
    if key == "tools":
        yield json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str) and key in ("text", "instructions"):
        yield value
