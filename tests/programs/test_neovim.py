"""Neovim as a client and as a server."""

import json
import subprocess

import pytest
from conftest import PLAYGROUND, tellask

NVIM = ["nvim", "--headless", "-u", "NONE", "-i", "NONE", "-n"]

SCRIPT = """
let channel = {opening}
call rpcnotify(channel, 'no_such_method')
call rpcnotify(channel, 'add', 1, 2)
let got = [rpcrequest(channel, 'sum', 40, 2), rpcrequest(channel, 'total')]
let got += [rpcrequest(channel, 'half', 3), rpcrequest(channel, 'sleep', 1)]
let got += [rpcrequest(channel, 'echo', {{'é': [1, v:true, 0.1]}})]
let got += [rpcrequest(channel, 'rpc.describe').name]
try
  call rpcrequest(channel, 'fail', 'on purpose')
catch
  let got += [matchstr(v:exception, 'playground.*')]
endtry
call writefile([json_encode(got)], 'got.json')
quit
"""


@pytest.mark.parametrize("way", ["tcp", "pipe", "job"])
def test_neovim_calls_the_playground(serve, tmp_path, way):
    if way == "job":
        opening = f"jobstart(['{PLAYGROUND}', 'stdio:'], {{'rpc': v:true}})"
    else:
        url = serve("tcp://127.0.0.1:0" if way == "tcp" else f"unix://{tmp_path}/s").url
        opening = f"sockconnect('{way}', '{url.partition('://')[2]}', {{'rpc': v:true}})"
    (tmp_path / "script.vim").write_text(SCRIPT.format(opening=opening))
    subprocess.run(
        [*NVIM, "-S", "script.vim"], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True, timeout=60
    )
    expected = [42, 3, 1.5, None, {"é": [1, True, 0.1]}, "playground"]
    got = json.loads((tmp_path / "got.json").read_text())
    assert got == [*expected, "playground.failed: on purpose"]


def test_the_command_drives_neovim(tmp_path):
    url = f"unix://{tmp_path}/nvim"
    with subprocess.Popen([*NVIM, "--listen", tmp_path / "nvim"], stdin=subprocess.DEVNULL) as nvim:
        try:
            assert tellask("call", url, "nvim_eval", "6 * 7").stdout == "42\n"
            lines = '["é","two"]'
            tellask("call", url, "nvim_buf_set_lines", "0", "0", "-1", "true", lines, check=True)
            assert tellask("call", url, "nvim_eval", "getline(1, '$')").stdout == lines + "\n"
            assert json.loads(tellask("call", url, "nvim_get_current_buf").stdout)["ext"] == 0

            failed = tellask("call", url, "nvim_eval", "nothing")
            assert (failed.returncode, "E121" in failed.stderr) == (1, True)
            assert "does not describe itself" in tellask("describe", url).stderr
            assert tellask("tell", url, "nvim_command", "let g:x=5").returncode == 0
            assert tellask("call", url, "nvim_get_var", "x").stdout == "5\n"
        finally:
            nvim.kill()
