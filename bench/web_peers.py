"""The HTTP servers of bench_web.py, each as one process on the first core."""

import os
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from harness import BIN, CORES, ROOT, NoFigure, read_figures, running

sys.path.append(str(ROOT / "scripts"))
from tomcat import tomcat

NGINX_CONF = """\
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    keepalive_requests 1000000000;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        location = / {{
            root .;
            try_files /page.gz =404;
            types {{ text/html gz; }}
            add_header Content-Encoding gzip;
            add_header Cache-Control no-cache;
            add_header Vary Accept-Encoding;
            open_file_cache max=10;
            sendfile {sendfile};
            tcp_nopush on;
        }}
        location = /rpc {{
            default_type application/json;
            return 200 '{answer}';
        }}
    }}
}}
"""

# Tomcat is spared the parsing of the request, and its pages are not watched for changes.
PAGE = '<%@ page session="false" contentType="application/json" %>'
RESULT = '{"jsonrpc":"2.0","id":1,"result":<%= found != null %>}'
TOMCAT_PAGES = {
    "pid.jsp": PAGE + "<%= ProcessHandle.current().pid() %>",
    "login.jsp": PAGE
    + '<% HttpSession found = request.getSession(true); found.setAttribute("user", "ada"); %>'
    + RESULT,
    "logout.jsp": PAGE
    + "<% HttpSession found = request.getSession(false); if (found != null) found.invalidate(); %>"
    + RESULT,
    "WEB-INF/web.xml": """\
<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
  <servlet>
    <servlet-name>jsp</servlet-name>
    <servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class>
    <init-param><param-name>development</param-name><param-value>false</param-value></init-param>
  </servlet>
</web-app>
""",
}


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        """Of all its threads, in the kernel too."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def settle(self) -> float:
        """Waits, at most 30 s, until it leaves the core alone. Gives the CPU time that it took."""
        first = last = self.cpu_seconds()
        for _ in range(150):
            time.sleep(0.2)
            before, last = last, self.cpu_seconds()
            if last - before < 0.015:
                break
        return last - first

    def fetch(self, path: str, body: str = "") -> str:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("POST", path, body, {"Content-Type": "application/json"})
            return connection.getresponse().read().decode()
        finally:
            connection.close()


@contextmanager
def tellask_server() -> Iterator[Server]:
    with running([BIN / "web-server"], 0) as process:
        yield Server(process.pid, int(read_figures(process)[0]))


@contextmanager
def nginx_server(answer: str = "", page: bytes = b"", sendfile: str = "on") -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="nginx-") as folder:
        settings = NGINX_CONF.format(port=port, answer=answer, sendfile=sendfile)
        Path(folder, "nginx.conf").write_text(settings)
        Path(folder, "page.gz").write_bytes(page)
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with running(command, 0) as process:
            # It writes this file once it listens.
            deadline = time.monotonic() + 10
            while not Path(folder, "nginx.pid").exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise NoFigure(command)
                time.sleep(0.01)
            yield Server(process.pid, port)


@contextmanager
def tomcat_server() -> Iterator[Server]:
    with ExitStack() as stack:
        os.sched_setaffinity(0, CORES[:1])  # which the JVM inherits, and sizes itself by
        try:
            url = stack.enter_context(
                tomcat(TOMCAT_PAGES, "-Xms512m", connector='maxKeepAliveRequests="-1"')
            )
        finally:
            os.sched_setaffinity(0, CORES)
        port = int(url.rpartition(":")[2])
        yield Server(int(Server(0, port).fetch("/pid.jsp")), port)
