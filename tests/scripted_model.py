"""A server on loopback that speaks OpenAI's protocol, gives the answers that it is told to, and keeps the requests."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Calls(NamedTuple):
    """An answer that picks tools: each is a name and its arguments, as text or as data."""

    calls: tuple
    text: str | None = None


def calls(name, /, **arguments):
    return Calls(((name, arguments),))


class ScriptedModel(ThreadingHTTPServer):
    """An answer is text, a list of its pieces, data to give as JSON, `Calls`, a status code, or an Event to await."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers, self.requests, self.headers = deque(), [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def will(self, *answers):
        self.answers += answers

    def stop(self):
        self.shutdown()
        self.server_close()

    @property
    def seen(self):
        return json.dumps(self.requests, ensure_ascii=False)

    @property
    def told(self):
        """The results of tools in the last request."""
        return [json.loads(each["content"]) for each in self.requests[-1]["messages"] if each["role"] == "tool"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append({name.title(): value for name, value in self.headers.items()})
        answer = self.server.answers.popleft() if self.server.answers else 500
        if isinstance(answer, threading.Event):
            answer.wait()
        elif isinstance(answer, int):
            self._send(answer, json.dumps({"error": {"message": f"no, {self.headers['Authorization']}"}}))
        elif self.path.endswith("/embeddings"):
            self._send(200, json.dumps({"data": [{"index": n, "embedding": row} for n, row in enumerate(answer)]}))
        elif request.get("stream"):
            self._send(200, "".join(f"data: {json.dumps(each)}\n\n" for each in _chunks(answer)), "text/event-stream")
        else:
            choice = {"index": 0, "message": _message(answer), "finish_reason": "stop"}
            self._send(200, json.dumps({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}))

    def _send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _message(answer):
    if not isinstance(answer, Calls):
        return {"role": "assistant", "content": json.dumps(answer) if isinstance(answer, dict) else "".join(answer)}
    chosen = [
        {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        for name, arguments in answer.calls
    ]
    listed = [{"index": n, "id": f"c{n}", "type": "function", "function": each} for n, each in enumerate(chosen)]
    return {"role": "assistant", "content": answer.text, "tool_calls": listed}


def _chunks(answer):
    deltas = (
        [{"role": "assistant"}, *({"content": each} for each in answer)] if type(answer) is list else [_message(answer)]
    )
    for delta, reason in [*((each, None) for each in deltas), ({}, "stop")]:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        yield {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m", "choices": [choice]}
