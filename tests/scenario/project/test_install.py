"""An installed copy works with the checkout gone. One build of a fresh clone serves every test."""

import json
import os
import re
import shutil
import subprocess
from types import SimpleNamespace

import pexpect
import pytest

from harness import ROOT, Diff, build
from harness.debugger import TIMEOUT, clean_environment
from harness.standalone import launcher_environment
from harness.traces import Trace

from scenario.gpu import test_openmp

GUIDE = (ROOT / "docs/install.md").read_text()
PLUGINS = ["libmemsnap.so", "libmemsnap-gdb.so", "libmemsnap-agent.so"]


def attempt(*command, **options):
    return subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, text=True,
                          capture_output=True, timeout=8 * TIMEOUT, **options)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def clone(folder):
    """Clones by URL a commit of the tree as it stands, so that uncommitted work is tested too."""
    origin = folder / "origin.git"
    env = clean_environment(folder)
    env = {name: value for name, value in env.items() if not name.startswith("GIT_")}
    git = ["git", "--git-dir", origin, "--work-tree", ROOT,
           "-c", "user.name=test", "-c", "user.email=test@invalid"]
    run("git", "init", "--bare", origin, env=env)
    run(*git, "add", "CMakeLists.txt", "*.md", "commands", "core", "docs", "plugin", "scripts",
        cwd=ROOT, env=env)
    run(*git, "commit", "-m", "Test", env=env)
    run("git", "clone", origin.as_uri(), folder / "clone", env=env)
    return folder / "clone"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `deb`, and two prefixes: `package`, its contents, and `moved`, an install since moved."""
    folder = tmp_path_factory.mktemp("install")
    source = clone(folder)
    binary = source / "build"
    # Build type None has no optimisation, which is far quicker to compile.
    run("cmake", "-S", source, "-B", binary, "-DMEMSNAP_TESTS=OFF", "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", binary, "--parallel", os.cpu_count())
    run("cmake", "--install", binary, "--prefix", folder / "prefix")
    run("cpack", cwd=binary, umask=0o077)
    deb = shutil.move(next(binary.glob("memsnap_*.deb")), folder)
    run("dpkg-deb", "--raw-extract", deb, folder / "root")
    shutil.rmtree(source)
    return SimpleNamespace(deb=deb, root=folder / "root", package=folder / "root/usr",
                           moved=(folder / "prefix").rename(folder / "moved here"))


def documented_line(file, prefix):
    return re.search(rf"{file}`.* \| `(.*)` \|", GUIDE)[1].replace("/usr", str(prefix))


def first_step(driver):
    """Arguments with which the debugger writes the diff of ticker.c's first step to diff.json."""
    program = build("ticker.c")
    commands = ["b {}:{}".format(*program.mark(mark)) for mark in ("BEFORE", "AFTER")]
    commands += ["run", "memsnap save pre", "continue", "memdiff pre --json -o diff.json"]
    batch, option = ("-b", "-o") if driver.family == "lldb" else ("-batch", "-ex")
    return [batch, *(word for command in commands for word in (option, command)), program]


def assert_first_step(folder):
    assert Diff.parse((folder / "diff.json").read_text()).values()["total"] == ("0", "1")


@pytest.mark.one_version
def test_a_moved_prefix_through_a_link(installed, driver, tmp_path):
    (tmp_path / "memsnap").symlink_to(installed.moved / "bin/memsnap")
    run("./memsnap", driver.family, *first_step(driver), cwd=tmp_path,
        env=launcher_environment(driver, tmp_path))
    assert_first_step(tmp_path)


@pytest.mark.one_version
def test_the_package_from_the_documented_init_line(installed, driver, tmp_path):
    init = f".{driver.family}init"
    (tmp_path / init).write_text(documented_line(init, installed.package) + "\n")
    work = tmp_path / "work"
    work.mkdir()
    debugger = driver.tool() if driver.family == "lldb" else driver.program
    run(debugger, *first_step(driver), cwd=work, env=driver.environment(tmp_path))
    assert_first_step(work)


def test_the_editor_runs_the_same_line():
    setting = json.loads("{" + documented_line("launch.json", "/usr") + "}")
    assert setting == {"initCommands": [documented_line(".lldbinit", "/usr")]}


@pytest.mark.one_version
def test_the_packaged_plugin_finds_its_agent(installed, driver, start_debugger):
    dbg = start_debugger(plugin=False)
    dbg.run(documented_line(f".{driver.family}init", installed.package))
    dbg.load(test_openmp.program())
    trace = Trace(dbg, "--kernels --stop-on change")
    dbg.restart(None)
    assert [diff.values("device") for diff in trace.take()] == test_openmp.LAUNCHES[:1]
    assert str(installed.package / "lib/memsnap/libmemsnap-agent.so") in dbg.maps()


def needed(file):
    return set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", file)))


def test_depends_is_what_the_files_link(installed):
    files = [installed.package / "bin/memsnap", *installed.package.glob("lib/memsnap/*.so")]
    libraries = set().union(*map(needed, files))
    patterns = [f"*/lib/{os.uname().machine}*/{library}" for library in libraries]
    owners = {line.split(":")[0] for line in run("dpkg", "--search", *patterns).splitlines()}
    depends = run("dpkg-deb", "--field", installed.deb, "Depends")
    assert {entry.split()[0] for entry in depends.split(",")} == owners
    for library in libraries:
        assert library.startswith("ld-") or library.split(".")[0] in GUIDE, "list its licence"


def test_only_the_program_links_readline(installed):
    assert "libreadline" in run("ldd", installed.package / "bin/memsnap")
    for name in PLUGINS:
        plugin = installed.package / "lib/memsnap" / name
        assert "readline" not in run("ldd", plugin) + run("nm", "-D", plugin)


def test_everyone_can_read_the_package_and_nothing_stays_behind(installed):
    listing = run("dpkg-deb", "--contents", installed.deb).splitlines()
    assert all(re.match(r"(drwxr-xr-x|-rw.r-.r-.) root/root ", line) for line in listing), listing
    compiled = installed.package / "lib/memsnap/memsnap_gdb/__pycache__"
    compiled.mkdir(exist_ok=True)
    run(installed.root / "DEBIAN/prerm", "remove", env={**os.environ, "DPKG_ROOT": installed.root})
    assert not compiled.exists()


def test_the_man_page(installed):
    env = {**os.environ, "MANPATH": installed.package / "share/man", "LC_ALL": "C.UTF-8"}
    done = attempt("man", "--warnings", "memsnap", env=env)
    assert done.returncode == 0 and not done.stderr
    for text in "memdiff pre --raw -- config", "--ignore-changed A..B", "EXIT STATUS":
        assert text in done.stdout


def test_completion_in_bash(installed, tmp_path):
    (tmp_path / "first run.msnap").touch()
    (tmp_path / "folder").mkdir()
    path = f"{installed.package}/bin:{os.environ['PATH']}"
    env = clean_environment(tmp_path, {"PATH": path, "TERM": "dumb", "PS1": "$ "})
    with pexpect.spawn("bash --norc", cwd=tmp_path, env=env, timeout=TIMEOUT,
                       encoding="utf-8") as bash:
        bash.sendline(f"source {installed.package}/share/bash-completion/completions/memsnap")
        bash.sendline("""bind -x '"\\C-t": printf "<<%s>>" "$READLINE_LINE"'; echo $((6 * 7))""")
        bash.expect("42\r\n")
        for typed, added in [("memsnap si", "ze "), ("memsnap diff a b --ignore-c", "hanged "),
                             ("memsnap check --debugger g", "db "),
                             ("memsnap diff fi", "rst\\ run.msnap "),
                             ("memsnap size a -o fi", "rst\\ run.msnap "),
                             ("memsnap size a -o fo", "lder/"), ("memsnap gdb fo", "lder/")]:
            bash.send(f"{typed}\t\x14\x15")
            bash.expect("<<(.*?)>>")
            assert bash.match[1] == typed + added


def test_missing_dependencies_are_named(tmp_path):
    def complaint(*options, **variables):
        done = attempt(shutil.which("cmake"), "-S", ROOT, "-B", tmp_path / "build",
                       "-DMEMSNAP_TESTS=OFF", *options, env={**os.environ, **variables})
        assert done.returncode != 0
        return set(re.search(r"apt-get install (.*)", done.stderr)[1].split())

    assert complaint("-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF", PATH=str(tmp_path)) == {"g++"}
    shutil.rmtree(tmp_path / "build")
    assert complaint("-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON") == {"pkgconf"}
    listed = set(re.findall(r"\S+-dev", (ROOT / "scripts/packages/build.txt").read_text()))
    named = complaint("-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=OFF",
                      f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
                      "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
                      PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    assert named == listed - {"libc6-dev"} | {"liblldb-19-dev"}
