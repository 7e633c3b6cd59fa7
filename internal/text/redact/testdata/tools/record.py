"""Makes real tools fail with a canary for a secret, and records what they print.

    record.py first.cases > first.jsonl

A case is a line of the phrases that a reader needs, and then a shell script. It runs once with each
form of the canary in $PW, against servers that this starts on loopback. It needs the tools on PATH,
PostgreSQL, MySQL and Redis among them, and ioredis, pg, mysql2 and axios on NODE_PATH.
"""

import contextlib
import http.server
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse

# Each has both halves that the test looks for.
CANARIES = ["kqzvwjxp", "kqzvA7b2C9d4wjxp", "kqzv!a/b+c&d7@wjxp"]


class API(http.server.BaseHTTPRequestHandler):
    """Fails as its path says."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, reply = 422, {"error": "SKU season_pass_9 is not published", "requestId": "7c9e6679-7425-40de-944b-e07fc1f90ae7"}
        if self.path.startswith("/echo"):
            status, reply = 400, {"error": "unknown field", "url": self.path, "headers": dict(self.headers), "received": body}
        elif self.path.startswith("/private"):
            status, reply = 401, {"message": "credentials have expired"}
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


def bound():
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    return held


def serve(stack, command, **options):
    with bound() as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(command.replace("PORT", str(port)).split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    stack.callback(server.wait)
    stack.callback(server.terminate)
    while server.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return str(port)
        time.sleep(0.2)
    sys.exit(f"{command} has ended")


def start_servers(stack, home):
    os.chmod(home, 0o777)
    as_postgres = {"user": "postgres", "cwd": home} if os.geteuid() == 0 else {}
    quiet = {"check": True, "capture_output": True}
    with open(f"{home}/password", "w") as file:
        file.write("right")
    subprocess.run(f"initdb -N -U app -A scram-sha-256 --pwfile {home}/password {home}/pg".split(), **quiet, **as_postgres)
    mysql = f"mysqld --no-defaults --user=root --datadir={home}/my --socket={home}/my.sock"
    subprocess.run(f"{mysql} --initialize-insecure".split(), **quiet)
    api = http.server.ThreadingHTTPServer(("127.0.0.1", 0), API)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    return {
        "PG": serve(stack, f"postgres -D {home}/pg -h 127.0.0.1 -p PORT -k {home}", **as_postgres),
        "MY": serve(stack, f"{mysql} --bind-address=127.0.0.1 --port=PORT --mysqlx=0"),
        "REDIS": serve(stack, f"redis-server --bind 127.0.0.1 --port PORT --requirepass right --dir {home}"),
        "API": f"127.0.0.1:{api.server_port}",
        "DOWN": str(stack.enter_context(bound()).getsockname()[1]),
    }


def main():
    with contextlib.ExitStack() as stack, open(sys.argv[1]) as cases:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        env = {name: os.environ[name] for name in ["PATH", "NODE_PATH", "HOME"]} | start_servers(stack, home) | {"GIT_TERMINAL_PROMPT": "0"}
        places = {home: "/srv/job", os.path.dirname(env["NODE_PATH"]): "/srv/job", sys.base_prefix: "/usr"}
        for case in cases.read().strip().split("\n\n"):
            needed, script = case.split("\n", 1)
            for canary in CANARIES:
                secrets = {"PW": canary, "URLPW": urllib.parse.quote(canary, safe="")}
                run = subprocess.run(["bash", "-c", script], env=env | secrets, cwd=home, stdin=subprocess.DEVNULL,
                                     stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)
                output = run.stdout.decode(errors="replace")
                for place, neutral in places.items():
                    output = output.replace(place, neutral)
                print(json.dumps({"output": output, "needed": [part for part in needed[2:].split(" | ") if part in output]}))


main()
