"""What the peers need, installed once and outside the checkout."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from apps.devstack.binaries import Bundle, cache_dir, fetch
from apps.devstack.services import HOST, is_listening
from benchmarks.machine import Machine, run

_REDIS = Bundle("redis", "Redis", ("redis-server",))


def environment(name: str, python: str | Path, packages: Sequence[str], npm: Sequence[str] = ()) -> Path:
    """A folder that holds a virtual environment, and node_modules if any are wanted."""
    folder = cache_dir() / name
    finished, wanted = folder / ".finished", " ".join([*packages, *npm])
    if not finished.exists() or finished.read_text() != wanted:
        if npm and not shutil.which("npm"):
            sys.exit("The peers need Node.js and npm. Install them, or pass --no-peers.")
        print(f"Installing peers into {folder}. This happens once.", file=sys.stderr)
        uv = Path(sys.executable).with_name("uv")
        run(uv, "venv", "--quiet", "--allow-existing", "--python", python, folder)
        run(uv, "pip", "install", "--quiet", "--system-certs", "--python", folder / "bin/python", *packages)
        if npm:
            run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *npm)
        finished.write_text(wanted)
    return folder


@contextmanager
def redis(machine: Machine, port: int) -> Iterator[int]:
    """A Redis that writes nothing to disk. Yields its process id."""
    command = [str(fetch(_REDIS) / "redis-server"), "--bind", HOST, "--port", str(port), "--save", ""]
    with machine.process("Redis", command, {}) as child:
        child.wait_until(lambda: is_listening(port))
        yield child.process.pid
