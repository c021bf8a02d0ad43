"""An OCI layout, unpacked by umoci and run by bubblewrap as an engine would run it."""

import contextlib
import json
import os
import signal
import subprocess
from types import SimpleNamespace

from outside import run


def unpack(layout, folder):
    def blob(descriptor):
        return json.loads((layout / "blobs" / descriptor["digest"].replace(":", "/")).read_text())

    [index] = json.loads((layout / "index.json").read_text())["manifests"]
    manifest = blob(index)
    run("umoci", "raw", "unpack", "--rootless", "--image", f"{layout}:latest", folder)
    size = sum(layer["size"] for layer in manifest["layers"])
    config = blob(manifest["config"])["config"]
    return SimpleNamespace(root=folder, config=config, digest=index["digest"], size=size)


def command(image, *words, mounts=None, options=()):
    """It shares only the network with this machine, and is process 1."""
    user, group = image.config["User"].split(":")
    line = ["bwrap", "--unshare-all", "--share-net", "--unshare-user", "--as-pid-1", "--clearenv"]
    line += ["--die-with-parent", "--uid", user, "--gid", group]
    for entry in image.root.iterdir():
        line += ["--ro-bind", entry, f"/{entry.name}"]
    for inside, outside in (mounts or {}).items():
        line += ["--ro-bind", outside, inside]
    for setting in image.config["Env"]:
        line += ["--setenv", *setting.split("=", 1)]
    return [
        *line,
        *options,
        "--remount-ro",
        "/",
        *image.config["Entrypoint"],
        *(words or image.config["Cmd"]),
    ]


@contextlib.contextmanager
def serving(image, *words, mounts=None, options=()):
    """Gives the URL that it listens at. Afterwards SIGTERM must end it with status 0."""
    reading, writing = os.pipe()
    line = command(image, *words, mounts=mounts, options=[*options, "--info-fd", str(writing)])
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, pass_fds=[writing]) as process:
        try:
            os.close(writing)
            with open(reading) as info:
                pid = json.load(info)["child-pid"]
            url = process.stdout.readline().removeprefix("listening on ").strip()
            with open(f"/proc/{pid}/status") as status:
                assert f"NSpid:\t{pid}\t1\n" in status.read().replace(" ", "")
            yield url
            os.kill(pid, signal.SIGTERM)
            assert process.wait(20) == 0
        finally:
            process.kill()


def last_stage(containerfile):
    """The settings of a Containerfile's last stage, as an image's configuration has them."""
    lines = containerfile.read_text().rpartition("\nFROM ")[2].splitlines()
    assert lines[:2] == ["scratch", "COPY --from=build /rootfs /"]
    said = dict(line.split(" ", 1) for line in lines[2:])
    return {
        "User": said["USER"],
        "Env": said["ENV"].split(),
        "Entrypoint": json.loads(said["ENTRYPOINT"]),
        "Cmd": json.loads(said["CMD"]),
        "ExposedPorts": {said["EXPOSE"]: {}},
    } | ({"Volumes": {said["VOLUME"]: {}}} if "VOLUME" in said else {})
