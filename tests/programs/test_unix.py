"""Who may use a Unix socket. Acting as other users needs root."""

import grp
import os
import socket
import stat
import subprocess

import pytest
from conftest import BUILD, PLAYGROUND, tellask, wait_until

pytest_plugins = ["daemons"]

ADA, BOB, STAFF = 61001, 61002, 61100
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root, to act as other users")


def acting_as(user, groups=()):
    """The capability only lets the user reach the build, wherever that is."""
    return [
        *["setpriv", f"--reuid={user}", f"--regid={user}"],
        f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups",
        *["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"],
    ]


def call_as(user, url, groups=()):
    command = [*acting_as(user, groups), BUILD / "tellask", "call", url, "sum", "40", "2"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def is_let_in(user, address, groups=()):
    """A plain client, which does not try again."""
    call = '{"jsonrpc":"2.0","id":1,"method":"sum","params":[40,2]}\n'
    script = f"""
import socket
with socket.socket(socket.AF_UNIX) as link:
    try:
        link.connect({address!r})
        link.sendall({call.encode()!r})
        print(link.recv(100))
    except (PermissionError, ConnectionResetError, BrokenPipeError):
        pass
"""
    command = [*acting_as(user, groups), "/usr/bin/python3", "-S", "-c", script]
    return "42" in subprocess.check_output(command, text=True, timeout=60)


@pytest.fixture
def name():
    return f"tellask-test-{os.getpid()}"


def test_a_socket_file_gets_its_group(serve, tmp_path):
    group = grp.getgrall()[-1] if os.geteuid() == 0 else grp.getgrgid(os.getegid())
    urls = [
        f"unix:{tmp_path}/a?group={group.gr_name}",
        f"unix:{tmp_path}/b?mode=0620&group={group.gr_gid}",
    ]
    serve(*urls)
    files = [(tmp_path / file).stat() for file in "ab"]
    assert [(file.st_gid, stat.S_IMODE(file.st_mode)) for file in files] == [
        (group.gr_gid, 0o660),
        (group.gr_gid, 0o620),
    ]


@needs_root
def test_a_group_that_is_not_ours_leaves_no_file(tmp_path):
    tmp_path.chmod(0o777)
    command = [*acting_as(ADA), PLAYGROUND, f"unix:{tmp_path}/socket?group={STAFF}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "cannot give the socket to that group: Operation not permitted" in result.stderr
    assert not (tmp_path / "socket").exists()


@needs_root
@pytest.mark.parametrize(
    ("options", "admitted"),
    [
        ("", [True, True, False, False]),
        (f"?group={STAFF}", [True, True, True, False]),
        ("?mode=0666", [True, True, True, True]),
        (f"?mode=0606&group={STAFF}", [True, True, False, True]),
    ],
)
def test_an_abstract_socket_admits_whom_a_file_would(serve, tmp_path, name, options, admitted):
    tmp_path.chmod(0o777)
    urls = [f"unix:{tmp_path}/socket{options}", f"unix:@{name}{options}"]
    server = serve(*urls, program=[*acting_as(ADA, [STAFF]), PLAYGROUND])
    callers = [(0, []), (ADA, []), (BOB, [STAFF]), (BOB, [])]
    for address in [f"{tmp_path}/socket", f"\0{name}"]:
        assert [is_let_in(user, address, groups) for user, groups in callers] == admitted
    assert is_let_in(BOB, f"\0{name}".ljust(108, "\0")) == admitted[-1]
    assert all(admitted) or f"user {BOB} may not use this abstract socket" in server.log


@needs_root
@pytest.mark.parametrize("accept", [[], ["--accept"]])
def test_an_inherited_abstract_socket_is_checked_too(start, name, accept):
    words = [f"--listen=@{name}", *accept, PLAYGROUND, f"fd:3?group={STAFF}"]
    program = start("systemd-socket-activate", *words)
    wait_until(lambda: "Listening on" in program.log)
    assert is_let_in(BOB, f"\0{name}", [STAFF])
    assert not is_let_in(BOB, f"\0{name}")


@needs_root
def test_a_client_checks_who_listens_at_an_abstract_socket(serve, name):
    serve(f"unix:@{name}?mode=0666", program=[*acting_as(ADA), PLAYGROUND])
    assert f"user {ADA} listens at this abstract socket" in call_as(BOB, f"unix:@{name}").stderr
    assert "(option owner)" in call_as(0, f"unix:@{name}?owner=root").stderr
    for user, options in [(ADA, ""), (BOB, f"?owner={ADA}"), (BOB, "?owner=*")]:
        assert call_as(user, f"unix:@{name}{options}").stdout == "42\n"


def test_the_command_reaches_an_abstract_socket_and_a_descriptor(serve, name):
    serve(f"unix:@{name}")
    assert tellask("call", f"unix:@{name}", "sum", "40", "2").stdout == "42\n"
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(f"\0{name}")
        url = f"fd:{link.fileno()}"
        assert tellask("call", url, "sum", "40", "2", pass_fds=[link.fileno()]).stdout == "42\n"
