"""A server with a worker, or its client: `serve|ask tcp|unix ADDRESS`. Each obeys its input."""

import socket
import subprocess
import sys
import threading
import time

role, kind, address = sys.argv[1:4]
family, place = (
    (socket.AF_UNIX, address) if kind == "unix" else (socket.AF_INET, ("127.0.0.1", int(address)))
)


def answer(link):
    while request := link.recv(1):
        for _ in range(10**6 if request == b"s" else 0):  # a stream, or else a long silence
            link.sendall(b"token")
            time.sleep(0.1)


if role == "serve":
    server = socket.create_server(place, family=family)
    print(subprocess.Popen(["sleep", "600"]).pid, flush=True)
    while True:
        threading.Thread(target=answer, args=(server.accept()[0],), daemon=True).start()
else:
    link = socket.socket(family)
    link.connect(place)
    print("connected", flush=True)
    link.sendall(sys.stdin.buffer.read(1))
    while link.recv(100):
        pass
