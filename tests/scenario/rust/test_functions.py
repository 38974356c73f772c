"""Rust's functions go by their demangled names, in both schemes."""

import pytest

from harness import Diff, rust
from harness.standalone import launcher_environment, memsnap
from harness.traces import Trace

SCHEMES = [rust.OLD, rust.Rustc(True, "-Csymbol-mangling-version=v0")]
FEED = "<world::Dog as world::Animal>::feed"


@pytest.mark.parametrize("rustc", SCHEMES, ids=str)
def test_a_method_is_traced_and_blamed_by_its_type(dbg, rustc):
    dbg.launch(rustc.build("rust/world.rs"), "stop_here")
    dbg.select_frame(1)
    dbg.run("memsnap blame w.pet.meals")
    trace = Trace(dbg, "Dog::feed self")
    assert "warning" not in trace.reply
    dbg.run_to("stop_here")
    [diff] = trace.take()
    assert diff.values() == {"self.meals": ("0", "1")}
    assert FEED in dbg.run("memsnap blame")


@pytest.mark.one_version
def test_a_trace_stops_on_a_nan_in_a_vec(dbg):
    dbg.launch(rust.CURRENT.build("rust/world.rs"), "stop_here")
    dbg.run("memsnap trace change w.field --stop-on nan")
    assert "w.field[500]" in dbg.resume()


@pytest.mark.one_version
@pytest.mark.parametrize("rustc", [rust.CURRENT, rust.OLD_RELEASE], ids=str)
def test_a_parameter_stands_for_what_it_borrows(dbg, rustc):
    dbg.launch(rustc.build("rust/world.rs"), "stop_here")
    trace = Trace(dbg, "scale out")
    dbg.run_to("stop_here")
    [diff] = trace.take()
    assert diff.values() == {f"out[{i}]": ("1", "1000") for i in range(20)}
    assert diff.warnings == {}


@pytest.mark.one_version
@pytest.mark.parametrize("rustc", [rust.OLD, rust.CURRENT_RELEASE], ids=str)
def test_check_allows_a_slice(driver, tmp_path, rustc):
    def check(options, status):
        return memsnap("check", "--debugger", driver.family, *options.split(), "--",
                       rustc.build("rust/world.rs"), status=status, cwd=tmp_path,
                       env=launcher_environment(driver, tmp_path))

    assert "in 1 call" in check("--function scale --allow out", 0).stdout
    check("--function world::scale --allow out[0]@19 --json -o found", 1)
    [diff] = Diff.parse_lines((tmp_path / "found").read_text())
    assert list(diff.values().values()) == [("1", "1000")]


@pytest.mark.parametrize("rustc", SCHEMES, ids=str)
def test_size_has_demangled_names(rustc):
    listing = memsnap("size", rustc.build("rust/world.rs"), "--symbols", "-d", "all", "--csv",
                      status=0).stdout
    assert FEED in listing and "world::scale" in listing
    assert "_ZN" not in listing and "$LT$" not in listing and "_RNv" not in listing
