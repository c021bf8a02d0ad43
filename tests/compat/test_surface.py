"""Every fact of surface.txt still holds, and every new one has been added to it."""

import shutil

import pytest
import surface
from conftest import BUILD, ROOT


def test_the_build_keeps_what_was_released_and_all_that_it_adds_is_recorded():
    now = surface.facts(BUILD)
    assert surface.breaks(surface.recorded(), now) == []
    assert sorted(now - surface.recorded()) == [], "run scripts/surface.py build"


@pytest.fixture(scope="module")
def before():
    return set(surface.declarations(ROOT / "include"))


@pytest.mark.parametrize(
    ("header", "old", "new", "said"),
    [
        ("runtime.h", "    ta_limits limits;\n", "    ta_limits limits;\n    int more;\n", None),
        ("runtime.h", "    size_t max_depth;", "    size_t more, max_depth;", None),
        ("runtime.h", "    uint32_t drain_ms;", "    uint32_t grace_ms;", "ta_options.drain_ms"),
        ("heap.h", "size_t quarantine_bytes;", "int quarantine_bytes;", "quarantine_bytes"),
        ("types.h", "    const void *data;", "    int more; const void *data;", "ta_bytes.data"),
        ("error.h", "TA_EFULL = -5", "TA_EFULL = -50", "constant TA_EFULL"),
        ("runtime.h", "int timeout_ms)", "long timeout_ms)", "function ta_poll"),
        (
            "actor.h",
            "#define ta_stop(cx, actor)",
            "#define ta_stop(cx, actor, why)",
            "macro ta_stop",
        ),
    ],
    ids=range(8),
)
def test_a_change_to_a_header_is_judged(before, tmp_path, header, old, new, said):
    shutil.copytree(ROOT / "include", tmp_path, dirs_exist_ok=True)
    file = tmp_path / "tellask" / header
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    found = surface.breaks(before, set(surface.declarations(tmp_path)))
    assert any(said in line for line in found) if said else found == []
