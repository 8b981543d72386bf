"""The servers of the cluster test. Everything listens on, and talks to, 127.0.0.1 only."""

import contextlib
import http.server
import json
import os
import socket
import subprocess
import threading
import time
import urllib.parse

HOST = "127.0.0.1"
KEY, SECRET = "TESTKEYFORPASSK", "not-a-real-secret-for-passk"
_given = set()


def free_port(following=0):
    """A free port with so many free after it, below the range that the system hands out itself."""
    for port in range(21000 + os.getpid() % 5000, 32000):
        wanted = set(range(port, port + following + 1))
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            for each in wanted:
                stack.enter_context(socket.socket()).bind((HOST, each))
            if not wanted & _given:
                _given.update(wanted)
                return port
    raise RuntimeError("no port is free")


def environment(port):
    """Static credentials, and loopback for both S3 and instance metadata, so that no request can leave the machine."""
    clean = {name: value for name, value in os.environ.items() if "proxy" not in name.lower() and name[:4] != "AWS_"}
    keys = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": "us-east-1"}
    return clean | keys | dict.fromkeys(["AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"], f"http://{HOST}:{port}")


def wait_for(ready, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise RuntimeError(f"gave up waiting for {what}")
        time.sleep(0.2)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Server:
    def __init__(self, command, port, log, env=None):
        self.command, self.port, self.log, self.env = [str(word) for word in command], port, log, env
        self.start()

    def start(self):
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env, cwd=self.log.parent)
        try:
            wait_for(lambda: listens(self.port), self.command[:3])
        except RuntimeError:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()


def seaweed(weed, work, bucket):
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (work / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (work / "weed").mkdir()
    ports = {
        f"{part}.port{kind}": free_port() for part in ["master", "volume", "filer", "s3"] for kind in ["", ".grpc"]
    }
    command = [weed, "server", "-s3", f"-dir={work}/weed", f"-ip={HOST}", f"-ip.bind={HOST}", f"-s3.ip.bind={HOST}"]
    command += [f"-s3.config={work}/s3.json", "-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=50", *(f"-{name}={port}" for name, port in ports.items())]
    server = Server(command, ports["s3.port"], work / "weed.log", environment(ports["s3.port"]))
    shell = [weed, "shell", f"-master={HOST}:{ports['master.port']}.{ports['master.port.grpc']}"]
    server.make_bucket = lambda: subprocess.run(
        shell, input=f"s3.bucket.create -name {bucket}\n", text=True, capture_output=True, timeout=60, env=server.env
    )
    return server


class Relay:
    """Passes connections on to the S3 server and counts what comes back. `watch` sees each piece of a request,
    and returns false to drop the connection."""

    def __init__(self, target):
        self.target, self.fetched, self.watch = target, 0, lambda data: True
        self.socket = socket.create_server((HOST, 0))
        self.port = self.socket.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client, _ = self.socket.accept()
            try:
                server = socket.create_connection((HOST, self.target))
            except OSError:
                client.close()
                continue
            for source, sink in (client, server), (server, client):
                threading.Thread(target=self.pump, args=(source, sink, source is client), daemon=True).start()

    def pump(self, source, sink, is_request):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and (not is_request or self.watch(data)):
                self.fetched += 0 if is_request else len(data)
                sink.sendall(data)
        for end in source, sink:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()


class MockBucket(http.server.ThreadingHTTPServer):
    """The bucket `mock`, which lists its keys just as they are, as Amazon's S3 does. It records every request."""

    def __init__(self, objects):
        super().__init__((HOST, 0), MockRequest)
        self.objects, self.requests, self.url = objects, [], f"http://{HOST}:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class MockRequest(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        url = urllib.parse.urlparse(self.path)
        if "list-type" in url.query:
            return self.answer(200, self.listing(urllib.parse.parse_qs(url.query)["prefix"][0]))
        body = self.server.objects.get(url.path.removeprefix("/mock/"))
        if body is None:
            return self.answer(404, b"")
        if "Range" in self.headers:
            return self.answer(206, body, {"Content-Range": f"bytes 0-{len(body) - 1}/{len(body)}"})
        return self.answer(200, body)

    do_HEAD = do_PUT = do_GET

    def listing(self, prefix):
        time = "<LastModified>2026-01-01T00:00:00Z</LastModified>"
        found = [(key, body) for key, body in self.server.objects.items() if key.startswith(prefix)]
        entries = [f"<Contents><Key>{key}</Key><Size>{len(body)}</Size>{time}</Contents>" for key, body in found]
        return f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


def start_cluster(binary, work, relays, stack, *flags):
    """A scheduler, and an executor behind each relay. Returns the scheduler's address and the executors."""
    port = free_port()
    command = [binary, "cluster", "scheduler", "--port", port, "--executor-timeout", 8]
    stack.callback(Server(command, port, work / "scheduler.log", environment(relays[0].port)).kill)
    executors = []
    for number, relay in enumerate(relays):
        own = free_port(following=1)
        command = [binary, "cluster", "executor", "--scheduler", f"{HOST}:{port}", "--port", own, *flags]
        command += ["--work-dir", work / f"executor{number}"]
        executors.append(Server(command, own, work / f"executor{number}.log", environment(relay.port)))
        stack.callback(executors[-1].kill)
    return f"http://{HOST}:{port}", executors
