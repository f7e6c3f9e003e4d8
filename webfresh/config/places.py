"""Where job files, the config and history are found when the user does not say."""

import os
from collections.abc import Iterable

from webfresh.errors import ConfigError

_HOW_TO_START = """no job file: looked for ./jobs.yaml, ./wfreshen.cfg and {}
To start one:  webfresh --add https://example.org/
To see it work without a network:  webfresh --demo"""
_MISNAMED = ("jobs.yml", "jobs.yaml.txt")  # Notepad adds the .txt


def config_folder() -> str:
    import platformdirs

    return platformdirs.user_config_dir("webfresh", appauthor=False)


def data_folder() -> str:
    import platformdirs

    return platformdirs.user_data_dir("webfresh", appauthor=False)


def cache_folder() -> str:
    import platformdirs

    return platformdirs.user_cache_dir("webfresh", appauthor=False)


def usual_job_file() -> str | None:
    return _existing("jobs.yaml", "wfreshen.cfg") or _existing(os.path.join(config_folder(), "jobs.yaml"))


def usual_config() -> str | None:
    return _existing(os.path.join(config_folder(), "config.yaml"))


def _existing(*paths: str) -> str | None:
    return next(filter(os.path.exists, paths), None)


def job_files(patterns: Iterable[str]) -> list[str]:
    found: dict[str, str] = {}
    for pattern in map(os.path.expanduser, patterns):
        for path in _matches(pattern):
            found.setdefault(os.path.realpath(path), path)
    if found:
        return list(found.values())
    usual = usual_job_file()
    if usual:
        return [usual]
    misnamed = _existing(*_MISNAMED)
    if misnamed:
        raise ConfigError(f"no job file: ./{misnamed} is not read; rename it to jobs.yaml, or add --jobs {misnamed}")
    raise ConfigError(_HOW_TO_START.format(os.path.join(config_folder(), "jobs.yaml")))


def database_for(job_file: str) -> str:
    folder, name = os.path.split(job_file)
    if folder == config_folder():
        folder = data_folder()
    return os.path.join(folder, f"{os.path.splitext(name)[0]}.webfresh.db")


def _matches(pattern: str) -> list[str]:
    if os.path.exists(pattern):
        return [pattern]
    import glob

    # A pattern such as jobs* also matches the history that lies beside the job files.
    matches = sorted(path for path in glob.glob(pattern, recursive=True) if ".webfresh.db" not in path)
    if matches:
        return matches
    for folder in ("", config_folder()):  # webchanges' short names
        for name in (pattern, f"{pattern}.yaml", f"jobs-{pattern}.yaml"):
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                return [path]
    raise ConfigError(f"{pattern}: no such job file")
