"""Emulators and stubs on this machine, and a tap on the debugger's link to them."""

import contextlib
import re
import select
import socket
import subprocess
import threading
import time

from .drivers.gdb import MULTIARCH
from .programs import PROGRAMS, build


def cortex_m_firmware(flags=""):
    return build("firmware/sensor.c", cc="arm-none-eabi-gcc", name="sensor.elf",
                 flags=["-mcpu=cortex-m3", "-mthumb", "-nostdlib", *flags.split(),
                        "-T", PROGRAMS / "firmware/cortex_m.ld"])


def powerpc_program():
    return build("firmware/sensor.c", cc="clang-19", name="sensor.ppc",
                 flags="--target=powerpc-linux-gnu -nostdlib -ffreestanding -static -fno-pic "
                       "--ld-path=ld.lld-14 -Wl,-e,reset")


@contextlib.contextmanager
def stub(*command, path=None):
    """Runs a stub, and yields a socket to it: the Unix one at `path`, or its standard input."""
    with contextlib.ExitStack() as held:
        if path:
            ours, theirs = socket.socket(socket.AF_UNIX), subprocess.DEVNULL
        else:
            ours, theirs = map(held.enter_context, socket.socketpair())
        held.enter_context(ours)
        process = held.enter_context(
            subprocess.Popen(list(map(str, command)), stdin=theirs, stdout=theirs))
        held.callback(process.kill)
        deadline = time.monotonic() + 30
        while path and ours.connect_ex(str(path)):
            assert process.poll() is None and time.monotonic() < deadline, f"{command} failed"
            time.sleep(0.01)
        yield ours


def cortex_m(program, path):
    return stub("qemu-system-arm", "-M", "mps2-an385", "-display", "none", "-monitor", "none",
                "-serial", "none", "-S", "-kernel", program,
                "-gdb", f"unix:{path},server=on,wait=off", path=path)


def powerpc(program, path):
    return stub("qemu-ppc", "-g", path, program, path=path)


def gdbserver(program):
    return stub("gdbserver", "--once", "-", program)


def frame(payload):
    return b"$%s#%02x" % (payload, sum(payload) % 256)


class Link:
    """Passes packets between a debugger, on a loopback port, and a stub, and logs the requests.

    `answers` maps a pattern to the reply that the debugger gets in place of the stub's, and
    `features` is added to those that the stub offers. `delay` is seconds for each memory read.
    """

    def __init__(self, to_stub, answers=None, features=b""):
        self.stub = to_stub
        self.answers = answers or {}
        self.features = features
        self.delay = 0
        self.requests = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def __str__(self):
        return f"127.0.0.1:{self.port}"

    def _serve(self):
        with self.listener, self.listener.accept()[0] as debugger, \
                contextlib.suppress(OSError, ValueError):
            debugger.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            pending = b""
            while True:
                source = select.select([debugger, self.stub], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data:
                    return
                if source is self.stub:
                    debugger.sendall(self._add_features(data))
                else:
                    pending = self._forward(pending + data, debugger)

    def _add_features(self, data):
        if not self.features:
            return data
        return re.sub(rb"\$(PacketSize=[^#]*)#..", lambda m: frame(m[1] + self.features), data)

    def _forward(self, data, debugger):
        """Returns the start of a packet that has not arrived whole."""
        while found := re.match(rb"[^$]+|\$([^#]*)#..", data, re.S):
            data, request = data[found.end():], found[1] or b""
            self.requests.append(request)
            if request.startswith((b"m", b"x")):
                time.sleep(self.delay)
            replies = [text for pattern, text in self.answers.items() if re.match(pattern, request)]
            if replies:
                debugger.sendall(b"+" + frame(replies[0]))
            else:
                self.stub.sendall(found[0])
        return data

    @contextlib.contextmanager
    def reads(self):
        """Yields a list that afterwards holds, as ranges, the memory asked for meanwhile."""
        first, ranges = len(self.requests), []
        yield ranges
        for request in self.requests[first:]:
            if found := re.fullmatch(rb"[mx]([0-9a-f]+),([0-9a-f]+)", request):
                start, size = int(found[1], 16), int(found[2], 16)
                ranges.append(range(start, start + size))


def connect(debugger, program, link):
    """`program` may be None, for a stub that can send its file."""
    if program:
        debugger.load(program)
    verb = "target remote" if debugger.driver.family == "gdb" else "gdb-remote"
    debugger.run(f"{verb} {link}")


class Targets(contextlib.ExitStack):
    """Stubs with a debugger each, which all end together."""

    def __init__(self, driver, folder):
        super().__init__()
        self.driver, self.folder = driver, folder

    def attach(self, stub, program, **options):
        """Returns a debugger that is connected to a stub, and the Link between them."""
        link = Link(self.enter_context(stub), **options)
        is_gdb = self.driver.family == "gdb"
        driver = MULTIARCH if is_gdb else self.driver
        debugger = self.enter_context(driver.start(self.folder / f"debugger{link.port}"))
        if is_gdb and options.get("answers"):
            debugger.run("set remote noack-packet off")
        connect(debugger, program, link)
        return debugger, link

    def board(self, flags="", **options):
        """The same, for the firmware on an emulated Cortex-M."""
        firmware = cortex_m_firmware(flags)
        return self.attach(cortex_m(firmware, self.folder / "stub"), firmware, **options)
