"""How many workers each pool gets."""

import math
import os
from pathlib import Path
from typing import NamedTuple

RAM_PER_PAGE = 200_000_000
CGROUPS = Path("/sys/fs/cgroup")


class PoolSize(NamedTuple):
    workers: int
    reason: str


def plain_pool(chosen: int | None) -> PoolSize:
    if chosen:
        return PoolSize(chosen, "as set by --max-workers or the config")
    cpus = usable_cpus()
    return PoolSize(cpus * 5, f"{cpus} CPUs x 5")


def browser_pool(cap: int | None) -> PoolSize:
    workers = usable_cpus()
    ram = available_ram()
    reason = f"{workers} CPUs, available RAM unknown"
    if ram is not None:
        reason = f"min({workers} CPUs, {ram // 1_000_000} MB available RAM / 200 MB), at least 1"
        workers = max(min(workers, ram // RAM_PER_PAGE), 1)
    if cap and cap < workers:
        return PoolSize(cap, f"{reason}, capped by --max-workers or the config")
    return PoolSize(workers, reason)


def usable_cpus() -> int:
    """Within the process's affinity, and its container's quota."""
    cpus = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cpus = len(os.sched_getaffinity(0))
    for folder in _control_groups("cpu"):
        numbers = _numbers(folder / "cpu.max")
        if not numbers:
            numbers = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        if len(numbers) == 2:
            quota, period = numbers
            cpus = min(cpus, math.ceil(quota / period))
    return max(cpus, 1)


def available_ram() -> int | None:
    """The least that the machine or the container has left."""
    try:
        import psutil

        amounts = [psutil.virtual_memory().available]
    except Exception:  # psutil fails in many ways where /proc is missing or odd
        amounts = []
    for folder in _control_groups("memory"):
        limit = _numbers(folder / "memory.max") or _numbers(folder / "memory.limit_in_bytes")
        if limit:
            amounts.append(max(limit[0] - _used_ram(folder), 0))
    return min(amounts, default=None)


def _used_ram(folder: Path) -> int:
    """Without the file cache, which the kernel gives up when memory is wanted."""
    used = _numbers(folder / "memory.current") or _numbers(folder / "memory.usage_in_bytes")
    lines = _read(folder / "memory.stat").splitlines()
    cache = max((int(line.split()[1]) for line in lines if "inactive_file" in line), default=0)
    return max(sum(used) - cache, 0)


def _control_groups(controller: str) -> list[Path]:
    """This process's group and those above it, whose limits hold too, for cgroups v1 and v2."""
    folders = [CGROUPS, CGROUPS / controller]
    for line in _read(Path("/proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            root = CGROUPS
        elif controller in controllers.split(","):
            root = CGROUPS / controller
        else:
            continue
        group = Path(path.lstrip("/"))
        folders += [root / each for each in (group, *group.parents)]
    return list(dict.fromkeys(folders))


def _numbers(path: Path) -> list[int]:
    """Empty for `max` and -1, which mean no limit."""
    words = _read(path).split()
    if not all(word.isdecimal() for word in words):
        return []
    return [int(word) for word in words]


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="ascii", errors="replace")
    except OSError:
        return ""
