"""Reads one file from standard input, in a process of its own that loads only the libraries for that kind.

It writes a line of JSON, and then the bytes whose lengths that gives.
"""

import json
import resource
import signal
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module

from apps.conversations.reading.prepared import TOO_COSTLY, Prepared, Unreadable
from formation.limits import READING_MEMORY_BYTES, READING_SECONDS


def main(kind: str) -> None:
    # The parent keeps the time, but may be killed.
    caps = {
        resource.RLIMIT_AS: READING_MEMORY_BYTES,
        resource.RLIMIT_CPU: READING_SECONDS,
        resource.RLIMIT_CORE: 0,
    }
    for limit, most in caps.items():
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))
    if sys.platform == "darwin":
        threading.Thread(target=end_when_too_large, daemon=True).start()
    # A service manager may tell every process to stop, which is no fault of the file.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    reader = import_module(f"apps.conversations.reading.{kind}")
    try:
        _write(reader.read(sys.stdin.buffer.read()))
    except Unreadable as problem:
        print(json.dumps({"problem": str(problem)}))
    except MemoryError:
        print(json.dumps({"problem": TOO_COSTLY}))
    except Exception:
        # Libraries raise all sorts of errors for a broken file, and may quote it.
        print(json.dumps({"problem": reader.DAMAGED}))


def end_when_too_large() -> None:
    """macOS refuses a cap on memory. It gives the peak in bytes."""
    while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss <= READING_MEMORY_BYTES:
        time.sleep(0.02)
    signal.raise_signal(signal.SIGKILL)


def _write(prepared: Prepared) -> None:
    text, shown = prepared.text or b"", prepared.shown or b""
    about = vars(prepared) | {"text": len(text), "shown": len(shown)}
    sys.stdout.buffer.writelines([json.dumps(about).encode(), b"\n", text, shown])


if __name__ == "__main__":
    main(sys.argv[1])
