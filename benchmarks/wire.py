"""Steps per second over gRPC with 20 arms: this client against the original unityagents 0.4.0.

    python benchmarks/wire.py PYTHON_WITH_THE_ORIGINAL

Both clients drive the same stand-in player, in turns. It resends one fixed report, and writes its
HTTP/2 frames by hand, so that the clock measures the client and not a player's gRPC in Python.
`--simulator` measures against the Reacher20 simulator's own player instead.
"""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time

ARMS, BRAIN = 20, "ReacherBrain"
DATA, HEADERS, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 4, 6, 8  # frame types of RFC 9113
END_STREAM, ACKNOWLEDGED, END_HEADERS = 1, 1, 4  # and their flags


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def stand_in_messages() -> tuple[bytes, bytes, bytes]:
    """The handshake, the empty second call, and a report."""
    import numpy as np

    from unityagents import BrainInfo
    from unityagents.codec import encode
    from unityagents.player import encode_academy, encode_report
    from unityagents.simulator_communicator import describe
    from unitysim import Brain

    values = np.random.default_rng(0).normal(size=(ARMS, 37))
    no, texts, ids = [False] * ARMS, [""] * ARMS, list(range(-ARMS, 0))
    observations, actions, memories = values[:, :33], values[:, 33:], np.zeros((0, 0))
    info = BrainInfo([], observations, texts, memories, [0.04] * ARMS, ids, no, actions, texts, no)
    return (
        encode_academy(describe(Brain(BRAIN, 33, 4))),
        encode(),
        encode_report(BRAIN, info, False),
    )


def stand_in_player(port: int) -> None:
    from unityagents.codec import encode_close
    from unityagents.messages import METHOD, SERVICE

    *opening, report = stand_in_messages()
    close = encode_close()
    fields = {
        ":method": "POST",
        ":scheme": "http",
        ":path": f"/{SERVICE}/{METHOD}",
        ":authority": "localhost",
        "te": "trailers",
        "content-type": "application/grpc",
    }
    # HPACK: the first call spells each field out and stores it; later calls name the stored ones.
    headers = b"".join(
        bytes([0x40, len(name), *name.encode(), len(value), *value.encode()])
        for name, value in fields.items()
    )
    stored_headers = bytes(0x80 + 62 + index for index in reversed(range(len(fields))))

    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    incoming = connection.makefile("rb")
    widest = frame(WINDOW_UPDATE, 0, 0, (2**31 - 2**16).to_bytes(4))
    connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0) + widest)
    for stream in range(1, 2**31, 2):
        message = opening.pop(0) if opening else report
        body = b"\0" + len(message).to_bytes(4) + message
        connection.sendall(
            frame(HEADERS, END_HEADERS, stream, headers) + frame(DATA, END_STREAM, stream, body)
        )
        headers, answered = stored_headers, False
        while not answered:
            if len(head := incoming.read(9)) < 9:
                return
            kind, flags, payload = head[3], head[4], incoming.read(int.from_bytes(head[:3]))
            if kind == DATA and payload[5:] == close:
                return
            if kind in (SETTINGS, PING) and not flags & ACKNOWLEDGED:
                connection.sendall(frame(kind, ACKNOWLEDGED, 0, payload if kind == PING else b""))
            answered = kind == HEADERS and bool(flags & END_STREAM)


def client(launcher: str, seconds: float) -> None:
    """Runs under either package, through the API that they share."""
    import grpc
    import numpy as np

    from unityagents import UnityEnvironment

    # The original would listen on every interface.
    def loopback_server(*arguments, make=grpc.server, **keywords):
        server = make(*arguments, **keywords)
        add = server.add_insecure_port
        server.add_insecure_port = lambda address: add(address.replace("[::]", "127.0.0.1"))
        return server

    grpc.server = loopback_server
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = UnityEnvironment(launcher, base_port=port)
    try:
        actions = np.random.default_rng(0).uniform(-1, 1, (ARMS, 4))
        env.reset()
        for _ in range(20):
            env.step(actions)
        steps, start, cpu_start = 0, time.perf_counter(), time.process_time()
        while (elapsed := time.perf_counter() - start) < seconds:
            assert env.step(actions)[BRAIN].vector_observations.shape == (ARMS, 33)
            steps += 1
        print(json.dumps([steps / elapsed, 1000 * (time.process_time() - cpu_start) / steps]))
    finally:
        env.close()


def compare() -> None:
    from unityagents.launcher import write_launcher, write_script

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("original", help="a Python of this version that has unityagents==0.4.0")
    parser.add_argument("--seconds", type=float, default=3, help="of stepping, in each round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--simulator", action="store_true", help="use the simulator's player")
    arguments = parser.parse_args()

    pythons = {"original": arguments.original, "ours": sys.executable}
    results = {name: [] for name in pythons}
    with tempfile.TemporaryDirectory() as folder:
        if arguments.simulator:
            launcher = write_launcher("Reacher20", folder)
        else:
            launcher = write_script([sys.executable, __file__], folder, "StandIn")
        for _ in range(arguments.rounds):
            for name, python in pythons.items():
                command = [python, __file__, "--client", str(launcher), str(arguments.seconds)]
                run = subprocess.run(command, capture_output=True, timeout=arguments.seconds + 120)
                if run.returncode:
                    sys.exit(run.stderr.decode(errors="replace"))
                results[name].append(json.loads(run.stdout))

    speeds = {}
    for name, rounds in results.items():
        rates, cpu = zip(*rounds, strict=True)
        speeds[name] = statistics.median(rates)
        print(
            f"{name:>8}: median {speeds[name]:5.0f} steps/s ({min(rates):.0f} to {max(rates):.0f}),"
            f" {statistics.median(cpu):.2f} ms of client CPU per step"
        )
    print(f"   ratio: {speeds['ours'] / speeds['original']:.1f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--port", port]:
            stand_in_player(int(port))
        case ["--client", launcher, seconds]:
            client(launcher, float(seconds))
        case _:
            compare()
