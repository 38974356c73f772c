"""xml-analyze, from Debian's source of the xml-rs crate, half way through a document."""

import re
from pathlib import Path

import pytest

from harness import Program, build, rust

DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<library xmlns="urn:books">
  <shelf><book>Dune</book><!-- first --></shelf>
  <shelf xmlns:m="urn:music">
    <m:record><m:side>Blue</m:side><!-- second --></m:record>
  </shelf>
</library>
"""


def analyzer(rustc):
    [crate] = Path("/usr/share/cargo/registry").glob("xml-rs-*")
    options = " ".join(option for option in rustc.options if "edition" not in option)
    library = build(crate / "src/lib.rs", cc=rustc.compiler, debug=options, name="libxml.rlib",
                    flags="--crate-name xml --crate-type rlib")
    source = crate / "src/analyze.rs"
    program = build(source, cc=rustc.compiler, debug=options, flags=["--extern", f"xml={library}"])
    [line] = [number for number, text in enumerate(source.read_text().splitlines(), 1)
              if "comment_blocks += 1" in text]
    return Program(program.path), f"analyze.rs:{line}"


@pytest.mark.one_version
@pytest.mark.parametrize("rustc", [rust.OLD, rust.CURRENT], ids=str)
def test_between_two_comments(dbg, tmp_path, rustc):
    program, at_comment = analyzer(rustc)
    (tmp_path / "library.xml").write_text(DOCUMENT)
    dbg.load(program)
    dbg.run(f"b {at_comment}")
    dbg.restart(None, args=[tmp_path / "library.xml"])
    dbg.save("pre")
    dbg.resume()
    diff, screen = dbg.diff("pre"), dbg.run("memdiff pre")
    values = diff.values()

    # The parser is inside <library><shelf>, and then inside <library><shelf><m:record>.
    parser = "iter.reader.parser"
    assert values["s"] == (" first ", " second ")
    assert [(e["path"], e["new"].count('"record"')) for e in diff[f"{parser}.est"]["elements"]] == \
        [(f"{parser}.est[2]", 1)]
    assert values[f"{parser}.lexer.pos.row"] == ("2", "4")
    assert values[f'{parser}.nst.0[2].0["m"]'][1] == "urn:music"
    assert [e["new"] for e in diff["namespaces"]["elements"]] == ["urn:music"]
    # The variable that the reader was moved out of still has its bytes.
    assert not any(path and path.startswith("reader") for path in diff.paths)
    assert diff.warnings == {}
    assert len(screen.splitlines()) <= 50 and '" first " -> " second "' in screen
    assert '+ "urn:music"' in screen and "lexer.pos.row" in screen

    dbg.resume()
    elements, depth = re.search(r"Elements: (\d+), maximum depth: (\d+)",
                                dbg.program_output()).groups()
    assert (values["elements"][1], values["max_depth"][1]) == (elements, depth)
