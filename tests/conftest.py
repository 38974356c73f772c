"""Runs each scenario on every chosen debugger. docs/testing.md is the guide."""

import contextlib
import itertools

import pytest

pytest.register_assert_rewrite("harness")

from harness import drivers, remote  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--debuggers", default=drivers.DEFAULT, metavar="NAME,...",
                     help=f"'all', or some of {', '.join(drivers.known())}")


def pytest_configure(config):
    try:
        config.drivers = drivers.choose(config.getoption("debuggers"))
    except LookupError as problem:
        raise pytest.UsageError(str(problem))


class Scenarios(pytest.Module):
    """A file that needs a missing package becomes one failing test, so that the others can run."""

    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            if not isinstance(missing := error.__cause__, ModuleNotFoundError):
                raise
            return [MissingPackage.from_parent(self, name=missing.name)]


class MissingPackage(pytest.Item):
    def runtest(self):
        pytest.fail(f"Python has no module named {self.name}", pytrace=False)


def pytest_pycollect_makemodule(module_path, parent):
    return Scenarios.from_parent(parent, path=module_path)


def pytest_generate_tests(metafunc):
    if "driver" in metafunc.fixturenames:
        chosen = metafunc.config.drivers
        metafunc.parametrize("driver", chosen, ids=[d.name for d in chosen], scope="module")


def drivers_for(item):
    """Those of the chosen debuggers that the scenario's markers allow, the preferred first."""
    allowed = item.config.drivers
    for marker in item.iter_markers("only"):
        allowed = [d for d in allowed if d.family in marker.args]
    for marker in item.iter_markers("min_lldb"):
        allowed = [d for d in allowed if d.family != "lldb" or d.version >= marker.args[0]]
    if item.get_closest_marker("one_version"):
        allowed = list({d.family: d for d in reversed(allowed)}.values())
    return allowed[:1] if item.get_closest_marker("one_debugger") else allowed


def driver_of(item):
    return item.callspec.params.get("driver") if hasattr(item, "callspec") else None


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config, items):
    """Keeps the order of each file, one debugger at a time, so that module_dbg starts once."""
    order = [None, *config.drivers]
    items[:] = [item for item in items if driver_of(item) in (None, *drivers_for(item))]
    written = {item: number for number, item in enumerate(items)}
    yield
    items.sort(key=lambda item: (item.path, order.index(driver_of(item)), written[item]))


@pytest.fixture
def start_debugger(driver, tmp_path):
    """Starts a debugger, given Driver.start's options. All are ended after the test."""
    numbers = itertools.count()
    with contextlib.ExitStack() as running:
        yield lambda **options: running.enter_context(
            driver.start(tmp_path / f"debugger{next(numbers)}", **options))


@pytest.fixture
def dbg(start_debugger):
    """A fresh debugger with memsnap loaded."""
    return start_debugger()


@pytest.fixture(scope="module")
def module_dbg(driver, tmp_path_factory):
    """One debugger for all the tests of a file that ask for it."""
    with driver.start(tmp_path_factory.mktemp("debugger")) as debugger:
        yield debugger


@pytest.fixture
def targets(driver, tmp_path):
    """Connects debuggers to stubs and emulators. All are ended after the test."""
    with remote.Targets(driver, tmp_path) as running:
        yield running
