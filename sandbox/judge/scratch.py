"""Where a reply could leave something for the next one."""

import os
from itertools import chain
from pathlib import Path

SCRATCH = "/tmp"
_KERNELS_OWN = ("proc", "sysfs", "cgroup", "cgroup2", "devpts")


class Scratch:
    """Engines differ in what they mount writable: Podman adds /run and /var/tmp. So it looks."""

    def __init__(self) -> None:
        mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
        roots = {
            Path(where)
            for _, where, kind, options, *_ in mounts
            if "rw" in options.split(",") and kind not in _KERNELS_OWN and where != "/"
        }
        below = (
            Path(top, name)
            for root in roots
            for top, *names in os.walk(root)
            for name in chain(*names)
        )
        self._paths = sorted(filter(_is_writable, {Path(SCRATCH), *roots, *below}))
        self._disks = {path.stat().st_dev: path for path in self._paths if path.is_dir()}.values()
        self._state, self._files = self._now(), self._files_in_use()

    def untouched(self) -> bool:
        try:
            return self._now() == self._state
        except OSError:
            return False

    def files_made(self) -> int:
        """Empty files take no space on a scratch disk, but they do take the kernel's memory."""
        return self._files_in_use() - self._files

    def _now(self) -> list[tuple[int, list[Path]]]:
        """The time of change is not enough: /dev/mqueue keeps it in whole seconds."""
        return [
            (path.stat().st_ctime_ns, sorted(path.iterdir()) if path.is_dir() else [])
            for path in self._paths
        ]

    def _files_in_use(self) -> int:
        disks = (os.statvfs(path) for path in self._disks if path.exists())
        return sum(disk.f_files - disk.f_ffree for disk in disks)


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and not path.is_symlink() and (path.is_dir() or path.is_file())
