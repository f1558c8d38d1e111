"""Installs conda packages: download.py CHANNEL PREFIX DOWNLOADS SPEC...

It has a process to itself because py-rattler's threads cannot be cancelled, and panic if Python exits first.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(channel: str, prefix: str, downloads: str, *specs: str) -> None:
    records = await rattler.solve(
        [channel],
        specs,
        gateway=rattler.Gateway(cache_dir=Path(downloads, "index"), show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Fetching {len(records)} packages, {megabytes:.0f} MB.", file=sys.stderr)
    await rattler.install(records, prefix, cache_dir=Path(downloads, "packages"), show_progress=True)


if __name__ == "__main__":
    try:
        asyncio.run(install(*sys.argv[1:]))
    except Exception as error:  # py-rattler's errors share no base class.
        print(str(error).strip(), file=sys.stderr)
        os._exit(1)
    os._exit(0)
