"""Programs from conda-forge, fetched once per user and shared by `dev` and the tests."""

import fcntl
import os
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from apps.devstack.errors import DevstackError
from apps.devstack.processes import Child, try_lock


@dataclass(frozen=True)
class Bundle:
    folder: str
    title: str
    specs: tuple[str, ...]


SERVICES = Bundle("postgres17-temporal1", "Postgres and Temporal", ("postgresql 17.*", "temporalio-cli 1.*"))


def cache_dir() -> Path:
    if chosen := os.environ.get("FORMATION_CACHE_DIR", "").strip():
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0:
        # Postgres then runs as another user, who cannot enter root's home.
        return Path("/var/cache/formation")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "formation"


def fetch(bundle: Bundle) -> Path:
    """Return the bundle's bin folder, downloading it first if no earlier download finished."""
    prefix = cache_dir() / bundle.folder
    finished = prefix / ".finished"
    if finished.exists():
        return prefix / "bin"
    # Under root, the user who runs Postgres must be able to read all this.
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / f"{bundle.folder}.lock").open("w") as lock:
            if not try_lock(lock):
                print(f"Waiting for another process that is downloading {bundle.title}.", file=sys.stderr)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                _download(bundle, prefix)
                finished.touch()
    except OSError as error:
        raise DevstackError(
            f"Could not store {bundle.title} in {prefix.parent}: {error.strerror}. "
            "Set FORMATION_CACHE_DIR to a folder that you can write to."
        ) from error
    finally:
        os.umask(umask)
    return prefix / "bin"


def _download(bundle: Bundle, prefix: Path) -> None:
    channel = os.environ.get("FORMATION_CONDA_CHANNEL", "").strip() or "conda-forge"
    # Kept until the end, so that an interrupted download resumes with the packages that it had.
    downloads = prefix.with_name(f"{prefix.name}.downloads")
    shutil.rmtree(prefix, ignore_errors=True)
    print(f"Downloading {bundle.title} into {prefix.parent}. This happens once.", file=sys.stderr)
    script = Path(__file__).with_name("download.py")
    child = Child(
        "The download",
        [sys.executable, "-P", script, channel, prefix, downloads, *bundle.specs],
        pid_file=prefix.with_name(f"{prefix.name}.pid"),
    )
    try:
        status = child.process.wait()
    except KeyboardInterrupt:
        print("\nThe download was interrupted. Run the same command again to resume it.", file=sys.stderr)
        raise
    finally:
        child.stop(signal.SIGKILL)
    if status:
        raise DevstackError(
            f"Could not download {bundle.title}, for the reason above. Check your network and HTTPS_PROXY, "
            "or set FORMATION_CONDA_CHANNEL to the URL of a conda-forge mirror, then run the same command "
            "again. Only the first start needs the network."
        )
    shutil.rmtree(downloads)
