"""Redis nodes behind simulated links. Each node is a database of one real server, which runs the real Lua.

The product's own connection code runs on top, so its time-outs and reconnects are under test too. Only the
delivery of Pub/Sub messages is done here, since it has to follow the schedule.
"""

import asyncio
import contextvars
import errno
import fnmatch
import hashlib
import socket
from collections import Counter
from functools import cache
from pathlib import Path

import hiredis

EPOCH_MS = 4_000_000_000_000
_ON_SIMULATED_TIME = (Path(__file__).parent / "clock.lua").read_text()
_PLAIN_COMMAND = "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))"


class Backend:
    """A blocking connection to the real server. `rewrite` can damage the scripts on their way in."""

    def __init__(self, port, rewrite=lambda source: source):
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._reader = hiredis.Reader(encoding="utf-8")
        self.load = cache(lambda source: self._load(rewrite(source)))

    def call(self, db, *words):
        self._socket.sendall(hiredis.pack_command(("SELECT", db)) + hiredis.pack_command(words))
        self._read()
        return self._read()

    def close(self):
        self._socket.close()

    def _load(self, source):
        return self.call(0, "SCRIPT", "LOAD", _ON_SIMULATED_TIME.replace("--SCRIPT", source))

    def _read(self):
        while (reply := self._reader.gets()) is False:
            self._reader.feed(self._socket.recv(65536))
        return reply


class Network:
    def __init__(self, backend, nodes, random):
        self.backend = backend
        self.random = random
        self.loop = asyncio.get_running_loop()
        self.urls = [f"redis://node:{node + 1}" for node in range(nodes)]
        self.skew = [random.randrange(-200, 200) for _ in range(nodes)]
        self.states = {}  # (process, node): "refusing", "silent", "slow" or "late"
        self.mishap_rate = 0.0
        self.links = []
        self.scripts = {}
        self.faults = Counter()
        self.loop.connect = self._connect
        backend.call(0, "FLUSHALL")

    def heal(self):
        self.states.clear()
        self.mishap_rate = 0.0

    def empty(self, node, *, restart):
        self.faults["emptied node"] += 1
        self.backend.call(node, "FLUSHDB")
        for link in self.links:
            if restart and link.node == node:
                link.cut()

    def mishap(self, kind):
        happens = self.mishap_rate and self.random.random() < self.mishap_rate
        if happens:
            self.faults[kind] += 1
        return happens

    def later(self, seconds, callback, *arguments):
        self.loop.call_later(seconds, callback, *arguments, context=contextvars.Context())

    def execute(self, node, words):
        """Runs a command that names a key."""
        if words[0] == "EVALSHA" and words[2] != "1":
            # Simulated time expires one key at a time.
            return [self.execute(node, [*words[:2], "1", key])[0] for key in words[3:]]
        if words[0] == "EVALSHA":
            sha, key, arguments = self.scripts[words[1]], words[3], words[4:]
        else:
            sha, key, arguments = self.backend.load(_PLAIN_COMMAND), words[1], [words[0], *words[2:]]
        now = EPOCH_MS + int(self.loop.time() * 1000) + self.skew[node]
        answer = self.backend.call(node, "EVALSHA", sha, 1, key, *arguments, now)
        assert isinstance(answer, list), f"{words}: {answer}"
        for message in answer[1]:
            self.links = [link for link in self.links if not link.closed]
            for link in self.links:
                if link.node == node:
                    link.publish(key, message)
        return answer[0]

    async def _connect(self, process, port, protocol):
        await asyncio.sleep(0.0002)
        if self.states.get((process, port - 1)) == "refusing":
            raise ConnectionRefusedError(errno.ECONNREFUSED, "refused")
        link = _Link(self, process, port - 1, protocol)
        self.links.append(link)
        protocol.connection_made(link)
        return link, protocol


class _Link(asyncio.Transport):
    """One connection, in order in each direction. What was sent may arrive after its sender has left."""

    def __init__(self, network, process, node, protocol):
        super().__init__()
        self.node = node
        self.closed = False
        self._network = network
        self._process = process
        self._protocol = protocol
        self._reader = hiredis.Reader(encoding="utf-8")
        self._channels = {}
        self._due = {"there": 0.0, "back": 0.0}
        self._dead = False  # nothing more reaches the server

    def is_closing(self):
        return self.closed

    def abort(self):
        self.closed = True

    def cut(self):
        self._dead = True
        if not self.closed:
            self.closed = True
            self._process.soon(self._protocol.connection_lost, None)

    def write(self, data):
        self._reader.feed(data)
        while (words := self._reader.gets()) is not False:
            self._travel("there", self._arrive, words)

    def publish(self, key, message):
        for channel in self._channels:
            if fnmatch.fnmatchcase(key, channel) and not self._network.mishap("dropped message"):
                words = ["message", key, message] if channel == key else ["pmessage", channel, key, message]
                for _ in range(2 if self._network.mishap("repeated message") else 1):
                    self._reply(words)

    def _travel(self, direction, deliver, payload):
        network = self._network
        state = network.states.get((self._process, self.node))
        if state == "silent":
            self._due[direction] = float("inf")
        if self._due[direction] < float("inf"):
            delay = network.random.uniform(0.0001, 0.002)
            if state == "slow":
                delay = network.random.uniform(0, 0.3)
            elif state == "late" and direction == "there":
                delay = network.random.uniform(0.5, 1.5)
            elif network.mishap("delayed call or reply"):
                delay = network.random.uniform(0, 4) ** 2 / 4
            self._due[direction] = max(self._due[direction] + 1e-6, network.loop.time() + delay)
            network.later(self._due[direction] - network.loop.time(), deliver, payload)

    def _arrive(self, words):
        network = self._network
        if self._dead:
            return
        if network.states.get((self._process, self.node)) == "refusing":
            self.cut()
        elif words[0] in _ANSWERS:
            self._reply(_ANSWERS[words[0]](self, *words[1:]))
        elif network.mishap("dropped call"):
            self.cut()
        else:
            reply = network.execute(self.node, words)
            if network.mishap("repeated call"):
                network.later(network.random.uniform(0, 2), network.execute, self.node, words)
            if network.mishap("lost reply"):
                self.cut()
            else:
                self._reply(reply)

    def _reply(self, value):
        self._travel("back", lambda data: self._process.soon(self._receive, data), _encode(value))

    def _receive(self, data):
        if not self.closed:
            self._protocol.data_received(data)

    def _load(self, _, source):
        sha = hashlib.sha1(source.encode()).hexdigest()
        self._network.scripts[sha] = self._network.backend.load(source)
        return sha

    def _subscribe(self, channel):
        self._channels[channel] = None
        return ["subscribe", channel, len(self._channels)]

    def _unsubscribe(self, channel):
        self._channels.pop(channel, None)
        return ["unsubscribe", channel, len(self._channels)]


_ANSWERS = {
    "PING": lambda link: "PONG",
    "INFO": lambda link, _: f"run_id:node{link.node}",
    "SCAN": lambda link, *words: link._network.backend.call(link.node, "SCAN", *words),
    "SCRIPT": _Link._load,
    "SUBSCRIBE": _Link._subscribe,
    "PSUBSCRIBE": _Link._subscribe,
    "UNSUBSCRIBE": _Link._unsubscribe,
}


def _encode(value):
    if value is None:
        return b"$-1\r\n"
    if isinstance(value, int):
        return b":%d\r\n" % value
    if isinstance(value, list):
        return b"*%d\r\n" % len(value) + b"".join(map(_encode, value))
    assert isinstance(value, str), value
    return b"$%d\r\n%s\r\n" % (len(value.encode()), value.encode())
