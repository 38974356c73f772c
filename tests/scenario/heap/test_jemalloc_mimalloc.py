"""jemalloc: Debian's stripped library, and the copy that Redis bundles."""

import pytest

from harness import redis
from harness.workload import assert_blocks_agree, run_workload, workload

PRELOAD = {"LD_PRELOAD": "libjemalloc.so.2"}


def bundled(**options):
    return workload(f"-DPREFIX=je_ {redis.source()}/deps/jemalloc/lib/libjemalloc.a -lm", **options)


@pytest.mark.one_version
@pytest.mark.parametrize("is_bundled", [False, True], ids=["library", "bundled"])
def test_blocks_agree_with_the_programs_record(dbg, is_bundled):
    run_workload(dbg, bundled() if is_bundled else workload(), env=None if is_bundled else PRELOAD)
    assert_blocks_agree(dbg)
