"""The table of powers of ten is what its script writes."""

import subprocess
import sys

from conftest import ROOT


def test_the_table_is_up_to_date():
    written = subprocess.check_output([sys.executable, ROOT / "scripts" / "powers.py"], text=True)
    assert written == (ROOT / "src" / "codec" / "common" / "powers.c").read_text()
