"""A pointer just past an array is not named after whatever happens to follow."""

import pytest

from harness import build


@pytest.mark.one_version
def test_the_end_of_an_array(dbg):
    dbg.launch(build("truth/array_ends.c"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    dbg.save("post")
    expected = {
        "to_other_type": ("&s.in[8]", None),
        "to_next": ("&s.version[0]", None),
        "walked": ("&s.front[4]", "&s.back[0]"),
        "unknown": ("&s.back[0]", "&s.front[4]"),
        "rewound": ("&s.back[0]", None),
        "to_row": ("&s.grid[1][0]", None),
        "to_grid_end": ("&s.grid[1][3]", "&s.points[0].x"),
        "to_padding": ("&s.padded[3]", None),
        "to_points_end": ("&s.points[2]", None),
        "untyped": ("&s.version", None),
        "to_whole_end": ("&whole[4]", None),
        "to_local_end": ("&local[3]", None),
    }
    for order, side in ("pre post", "new"), ("post pre", "old"):
        diff = dbg.diff(order)
        assert {name: (diff[name][f"{side}_target"], diff[name].get(f"{side}_target_or"))
                for name in expected} == expected
    text = dbg.run("memdiff pre")
    assert "&s.in[0] -> &s.in[8]\n" in text and "NULL -> &s.back[0] or &s.front[4]\n" in text
