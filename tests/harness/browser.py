"""Opens a page in headless Chromium and asks it questions."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--window-size=1200,900"]


def documents(page):
    """The JSON documents that a page draws."""
    found = re.findall(r'^<script type="application/json">(.*)</script>$', page.read_text(), re.M)
    return [json.loads(document) for document in found]


def ask(page, script):
    """What `script`, a function body that can use probe.js, returns once the page is drawn."""
    browser = os.environ.get("MEMSNAP_CHROMIUM") or shutil.which("chromium")
    assert browser, "chromium is not on the PATH"
    probed = page.with_suffix(".probed.html")
    probe = Path(__file__).with_name("probe.js").read_text()
    probed.write_text(f"{page.read_text()}<script>{probe}\nanswer(() => {{{script}}});</script>")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    done = subprocess.run([browser, *FLAGS, *as_root, f"--user-data-dir={page.parent}/profile",
                           "--dump-dom", probed.as_uri()], capture_output=True, text=True,
                          timeout=120)
    found = re.search(r'<pre id="answer">(.*?)</pre>', done.stdout, re.S)
    assert found, done.stderr[-2000:]
    answer = json.loads(html.unescape(found[1]))
    assert not answer["problems"], answer["problems"]
    return answer["value"]
