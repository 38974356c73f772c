"""A call's parameters name what nothing else does, for as long as that is true."""

import pytest

from harness import Diff, build
from harness.standalone import launcher_environment, memsnap


@pytest.mark.one_version
@pytest.mark.parametrize("flags, options", [("-O2", []), ("-O0", ["--allow", "spare"])])
def test_a_detached_node_is_named_unless_its_block_was_reused(driver, tmp_path, flags, options):
    done = memsnap("check", "--debugger", driver.family, "-f", "detach", *options, "--json", "--",
                   build("truth/parameters.c", flags=flags), status=1, cwd=tmp_path,
                   env=launcher_environment(driver, tmp_path))
    detached, renewed = Diff.parse_lines(done.stdout)
    labels = {change.get("label"): change for change in detached.of_class("heap")}
    node, value = labels["item@entry->next"]["address"], labels["item@entry->value"]
    assert value["path"] == f"((struct node *){node})->value"
    assert (value["old"], value["new"]) == ("3", "-1") and not value.get("fresh")
    assert len(detached.of_class("heap")) == 4 and {"head->next", "head->next->value"} <= set(
        detached.paths)
    assert not any("@entry" in change.get("label", "") for change in renewed.changes)


@pytest.mark.one_version
def test_a_parameter_names_nothing_before_it_is_stored(driver, tmp_path):
    done = memsnap("check", "--debugger", driver.family, "-f", "detach", "--limit", "1", "--json",
                   "--", build("truth/parameters.c"), status=1, cwd=tmp_path,
                   env=launcher_environment(driver, tmp_path))
    [diff] = Diff.parse_lines(done.stdout)
    assert diff["head->next->value"]["old_label"] == "head->next->next->value"
    assert not any("@entry" in change.get("label", "") for change in diff.changes)
