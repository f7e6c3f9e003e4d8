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
    workers, ram = usable_cpus(), available_ram()
    reason = f"{workers} CPUs, available RAM unknown"
    if ram is not None:
        reason = f"min({workers} CPUs, {ram // 1_000_000} MB available RAM / 200 MB), at least 1"
        workers = max(min(workers, ram // RAM_PER_PAGE), 1)
    if cap and cap < workers:
        return PoolSize(cap, f"{reason}, capped by --max-workers or the config")
    return PoolSize(workers, reason)


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _control_groups("cpu"):
        quota = _numbers(folder / "cpu.max") or _numbers(folder / "cpu.cfs_quota_us") + _numbers(
            folder / "cpu.cfs_period_us"
        )
        if len(quota) == 2:
            cpus = min(cpus, math.ceil(quota[0] / quota[1]))
    return max(cpus, 1)


def available_ram() -> int | None:
    try:
        import psutil

        amounts = [psutil.virtual_memory().available]
    except Exception:  # psutil fails in many ways where /proc is missing or odd
        amounts = []
    for folder in _control_groups("memory"):
        limit = _numbers(folder / "memory.max") or _numbers(folder / "memory.limit_in_bytes")
        used = _numbers(folder / "memory.current") or _numbers(folder / "memory.usage_in_bytes")
        if limit:
            cache = [
                int(line.split()[1]) for line in _read(folder / "memory.stat").splitlines() if "inactive_file" in line
            ]
            amounts.append(max(limit[0] - max(sum(used) - max(cache, default=0), 0), 0))
    return min(amounts, default=None)


def _control_groups(controller: str) -> list[Path]:
    """This process's group and those above it, whose limits hold too, for cgroups v1 and v2."""
    folders = [CGROUPS, CGROUPS / controller]
    for line in _read(Path("/proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            folders += [CGROUPS / (controllers and controller) / each for each in (group, *group.parents)]
    return list(dict.fromkeys(folders))


def _numbers(path: Path) -> list[int]:
    """Empty for `max` and -1, which mean no limit."""
    words = _read(path).split()
    return [int(word) for word in words] if all(word.isdecimal() for word in words) else []


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="ascii", errors="replace")
    except OSError:
        return ""
