"""An editor that drives LLDB through the Debug Adapter Protocol."""

import json
import subprocess

from .debugger import TIMEOUT
from .paths import PLUGIN


class Editor:
    """Every message from the adapter is printed."""

    def __init__(self, driver, folder):
        tool = driver.tool("lldb-dap" if driver.version >= 18 else "lldb-vscode")
        self.adapter = subprocess.Popen(
            ["timeout", str(TIMEOUT), tool], cwd=folder, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, env=driver.environment(folder))
        self.received, self.sequence = [], 0

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        with self.adapter:
            if kind:
                self.adapter.terminate()
            else:
                self.request("disconnect", terminateDebuggee=True)

    def launch(self, program, *marks):
        """Loads memsnap, breaks at the marks, and returns the thread of the first stop."""
        self.request("initialize", adapterID="lldb", linesStartAt1=True, pathFormat="path")
        self.send("launch", program=str(program), initCommands=[f"plugin load {PLUGIN}"])
        self.receive("event", "initialized")
        self.request("setBreakpoints", source={"path": str(program.sources[0])},
                     breakpoints=[{"line": program.mark(mark)[1]} for mark in marks])
        self.request("configurationDone")
        return self.receive("event", "stopped")["threadId"]

    def send(self, command, **arguments):
        self.sequence += 1
        body = json.dumps({"seq": self.sequence, "type": "request", "command": command,
                           "arguments": arguments}).encode()
        self.adapter.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.adapter.stdin.flush()

    def receive(self, key, value):
        """The body of the first message, not yet taken, that has this field."""
        while not (found := [m for m in self.received if m.get(key) == value]):
            length = int(self.adapter.stdout.readline().split()[1])
            self.received.append(json.loads(self.adapter.stdout.read(2 + length)))
            print(self.received[-1])
        self.received.remove(found[0])
        return found[0].get("body")

    def request(self, command, **arguments):
        self.send(command, **arguments)
        return self.receive("request_seq", self.sequence)

    def type(self, command):
        return self.request("evaluate", expression=f"`{command}", context="repl")["result"]

    def await_output(self, text):
        """The adapter may split a line among several events."""
        output = ""
        while text not in output:
            output += self.receive("event", "output")["output"]
