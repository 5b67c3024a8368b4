"""A scripted server of chat completions, on loopback."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


def said(content, **more):
    return 200, {"choices": [{"message": {"role": "assistant", "content": content, **more}}]}


def guess(place="Tulsa, Oklahoma, United States", confidence=0.6):
    return said(json.dumps({"place": place, "confidence": confidence}))


def author(body):
    return json.loads(body["messages"][-1]["content"])["author"]


@contextmanager
def chatting(answer=lambda body: guess()):
    """Serve `answer(body) -> (status, body[, headers])`. Yields the URL and each request's body."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append(body := body | {"key": self.headers["Authorization"]})
            status, reply, *headers = answer(body) if self.path == "/v1/chat/completions" else (404, {})
            with suppress(ConnectionError):
                self.send_response(status)
                for header in dict(*headers).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()
