"""Real PgBouncer and nginx, run from the files in deploy/ with only addresses and paths changed."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from apps.devstack.errors import DevstackError
from apps.devstack.processes import Child
from apps.devstack.services import free_port, is_listening

DEPLOY = Path(__file__).parents[2] / "deploy"

NGINX_MAIN = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    include formation.conf;
}
"""


def _adapted(name, replacements):
    text = (DEPLOY / name).read_text()
    for old, new in replacements.items():
        assert old in text, f"deploy/{name} no longer says {old}"
        text = text.replace(old, new)
    return text


@contextmanager
def _running(name, arguments, folder, port):
    program = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        raise DevstackError(f"--proxied needs {name}. On Debian, run: sudo apt install nginx-light pgbouncer")
    child = Child(name, [program, *arguments], pid_file=folder / "pid", log=folder / "log", cwd=folder)
    child.wait_until(lambda: is_listening(port))
    try:
        yield port
    finally:
        child.stop()


def pgbouncer(folder, postgres):
    """A context manager that gives its port."""
    folder.mkdir()
    port = free_port()
    (folder / "userlist.txt").write_text(f'"formation" "{urlsplit(postgres.url).password}"\n')
    changes = {"port=5432": f"port={postgres.port}", "= 6432": f"= {port}", "= /etc/pgbouncer/": "= "}
    (folder / "pgbouncer.ini").write_text(_adapted("pgbouncer.ini", changes))
    user = ["--user", "nobody"] if os.geteuid() == 0 else []
    return _running("pgbouncer", [*user, "pgbouncer.ini"], folder, port)


def nginx(folder, webs):
    """A context manager that gives the port of a plain listener, added beside the one for TLS."""
    folder.mkdir()
    port = free_port()
    certificate = (
        "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -out fullchain.pem -keyout privkey.pem"
    )
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    changes = {
        "127.0.0.1:8000": f"127.0.0.1:{webs[0].port}",
        "127.0.0.1:8001": f"127.0.0.1:{webs[1].port}",
        "listen 80;": f"listen 127.0.0.1:{free_port()};",
        "listen 443 ssl;": f"listen 127.0.0.1:{free_port()} ssl; listen 127.0.0.1:{port};",
        "/etc/ssl/formation/": "",
    }
    (folder / "formation.conf").write_text(_adapted("nginx.conf", changes))
    (folder / "nginx.conf").write_text(NGINX_MAIN)
    return _running("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder, port)
