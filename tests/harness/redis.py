"""Redis, built from Debian's source package, and served on a unix socket under a debugger."""

import socket

from .programs import Program
from .sources import debian_source


def source():
    """Its folder, after its own default build: -O2 -g, with the jemalloc that it bundles."""
    # One of Debian's patches leaves it able to link only with the system's jemalloc.
    return debian_source("redis", "cat debian/patches/*USE_SYSTEM_JEMALLOC* | patch -R -p1",
                         "make -j2 -C src redis-server")


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


class Redis:
    """A server that runs only while it answers. It ends with the debugger, or with `close`."""

    def __init__(self, dbg, program=None, options=()):
        self.dbg = dbg
        dbg.launch(program or Program(source() / "src/redis-server"), "aeMain",
                   args=["--port", 0, "--unixsocket", "redis.sock", "--save", "", "--hz", 1,
                         "--enable-debug-command", "yes", *options])
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        # The folder's own path may be longer than a socket's address can be.
        self.socket.connect(f"/proc/{dbg.pid()}/cwd/redis.sock")
        self.replies = self.socket.makefile("rb")
        self.ask("PING")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.replies.close()
        self.socket.close()
        self.dbg.attempt("kill")

    def send(self, *words):
        """Queues a command, and leaves the server stopped."""
        self.socket.sendall(encode(*words))

    def ask(self, *words):
        """Runs one command, until the server is about to wait again. Returns the reply."""
        return self.ask_each(words)[0]

    def ask_each(self, *commands):
        """The same for several, of less than 16 KiB in all, which the server takes in one read."""
        self.socket.sendall(b"".join(encode(*words) for words in commands))
        self.dbg.run_to("processCommand")
        self.dbg.run_to("epoll_wait")
        return [self.reply() for _ in commands]

    def reply(self):
        """The next reply: text, a number, None or a list. An error is text that starts with `-`."""
        line = self.replies.readline().decode()[:-2]
        kind, rest = line[0], line[1:]
        if kind in "$*" and rest == "-1":
            return None
        if kind == "$":
            return self.replies.read(int(rest) + 2)[:-2].decode(errors="surrogateescape")
        if kind == "*":
            return [self.reply() for _ in range(int(rest))]
        return int(rest) if kind == ":" else rest if kind == "+" else line
