"""Room on the disks that hold the database and the originals."""

import os
import shutil
from pathlib import Path

_MB = 2**20
_RESERVE = 32 * _MB


def free_bytes(folder: Path) -> int:
    """The bytes that may still be stored. A reserve is kept back, since even a deletion writes to the database."""
    folder = next(one for one in (folder, *folder.parents) if one.exists())
    if os.name == "posix" and (counts := os.statvfs(folder)).f_files and not counts.f_favail:
        return -1
    total, _, free = shutil.disk_usage(folder)
    return free - min(_RESERVE, total // 20) if total else _RESERVE * _RESERVE  # some mounts give no size


def megabytes(size: int) -> str:
    return f"{max(size, 0) / _MB:,.1f} MB"
