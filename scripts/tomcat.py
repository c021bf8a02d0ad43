"""Runs Debian's Tomcat 10 (the package tomcat10-user) on loopback, for tests and benchmarks."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

HOME = Path("/usr/share/tomcat10")
START_SECONDS = 60

# Port 0 has the system choose one, which Tomcat then logs. All else is left at its default.
SERVER_XML = """\
<Server port="-1">
  <Service name="Catalina">
    <Connector address="127.0.0.1" port="0" protocol="HTTP/1.1" {connector}/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps" autoDeploy="false"/>
    </Engine>
  </Service>
</Server>
"""


def _lay_out(base: Path, pages: Mapping[str, str], connector: str) -> None:
    shutil.copytree(HOME / "skel" / "conf", base / "conf")
    (base / "conf" / "server.xml").write_text(SERVER_XML.format(connector=connector))
    for folder in ("logs", "temp", "webapps/ROOT"):
        (base / folder).mkdir(parents=True)
    for name, source in pages.items():
        page = base / "webapps" / "ROOT" / name
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(source, encoding="utf-8")


def _wait_for_port(process: subprocess.Popen[bytes], log: Path) -> int:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        text = log.read_text(errors="replace")
        if found := re.search(r'Starting ProtocolHandler \["http-nio-.*-auto-\d+-(\d+)"', text):
            return int(found[1])
        time.sleep(0.05)
    raise RuntimeError(f"Tomcat did not start:\n{log.read_text(errors='replace')}")


@contextmanager
def tomcat(pages: Mapping[str, str], java_options: str = "", connector: str = "") -> Iterator[str]:
    """Serves JSP sources by file name, and gives the base URL, without a slash at its end.

    `connector` holds further XML attributes for the Connector.
    A page is compiled on its first request, so a benchmark should warm it up.
    """
    with tempfile.TemporaryDirectory(prefix="tomcat-") as folder:
        base = Path(folder)
        _lay_out(base, pages, connector)
        log = base / "logs" / "console.log"
        environment = os.environ | {
            "CATALINA_HOME": str(HOME),
            "CATALINA_BASE": folder,
            "CATALINA_OPTS": f"-Duser.language=en {java_options}",
        }
        with log.open("wb") as output:
            process = subprocess.Popen(
                [HOME / "bin" / "catalina.sh", "run"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
            )
        try:
            yield f"http://127.0.0.1:{_wait_for_port(process, log)}"
        finally:
            # The script has become the JVM, and nothing that it holds is worth a clean stop.
            process.kill()
            process.wait()
