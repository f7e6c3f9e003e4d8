"""Times webfresh beside the released webchanges, urlwatch and reader, and prints a Markdown table."""

import argparse
import os
import platform
import re
import statistics
import sys
import tempfile
from pathlib import Path

import tools
from server import Nginx, serving
from tools import Cost
from workloads import WORKLOADS, Workload, marker

from webfresh.fetch.browser.launch import on_this_system


def run(workload: Workload, names: list[str], nginx: Nginx, rounds: int) -> dict[str, Cost]:
    documents = []
    for job in range(workload.count):
        files = workload.content(job, 100)
        documents.append(next(iter(files)))
        for name, text in files.items():
            nginx.put(name, text)
    urls = [workload.url(job, name) for job, name in enumerate(documents)]
    folders = {tool: Path(tempfile.mkdtemp(dir=nginx.folder)) for tool in names if tools.can_run(tool, workload)}
    commands = {tool: tools.prepare(tool, workload, urls, folder) for tool, folder in folders.items()}
    costs: dict[str, list[Cost]] = {tool: [] for tool in folders}
    for number in range(-workload.warm_ups, rounds):
        edited = workload.changing() if number >= 0 else ()
        for job in edited:
            for name, text in workload.content(job, 101 + number).items():
                nginx.put(name, text)
        for tool, folder in folders.items():
            nginx.take_log()
            more = tools.arguments(tool, urls, is_first=number == -workload.warm_ups)
            cost, output = tools.measure(commands[tool] + more, folder, environment(nginx, folder))
            if number >= 0:
                reported = set(re.findall(r"mark\d+x\d+x", tools.report(tool, output, folder)))
                if not nginx.take_log() >= set(documents) or not reported >= {
                    marker(job, 101 + number) for job in edited
                }:
                    raise SystemExit(f"{tool} skipped a job or missed a change in {workload.key}:\n{output[:2000]}")
                costs[tool].append(cost)
    return {tool: Cost(*map(statistics.median, zip(*found, strict=True))) for tool, found in costs.items()}


def environment(nginx: Nginx, folder: Path) -> dict[str, str]:
    return {
        **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(nginx.trust_store)),
        **dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(folder)),
        **dict.fromkeys(("WEBFRESH_BROWSER_PATH", "WEBCHANGES_BROWSER_PATH"), on_this_system() or ""),
        # changedetection.io must call nobody, and may fetch from loopback.
        **dict.fromkeys(
            ("DISABLE_VERSION_CHECK", "LITELLM_LOCAL_MODEL_COST_MAP", "ALLOW_IANA_RESTRICTED_ADDRESSES"), "true"
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(each.key for each in WORKLOADS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    args = parser.parse_args()
    names = ["webfresh"] if args.alone else list(tools.REQUIREMENTS)
    versions = ", ".join(f"{tool} {tools.install(tool)}" for tool in names)
    names.append(tools.BARE_LOOP)
    print(f"{versions}; Python {platform.python_version()}, {os.cpu_count()} CPUs ({platform.machine()})")
    print(f"Wall seconds (CPU seconds, peak MB), medians of {args.rounds} rounds or more\n")
    print(f"| Workload | {' | '.join(names)} | Lead |\n|{'---|' * (len(names) + 2)}")
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as nginx:
        for workload in WORKLOADS:
            if workload.key in args.workloads or not args.workloads:
                costs = run(workload, names, nginx, args.rounds * (5 if workload.key == "one" else 1))
                cells = ["{:.2f} ({:.2f}, {:.0f})".format(*costs[tool]) if tool in costs else "" for tool in names]
                peers = [cost.wall for tool, cost in costs.items() if tool not in ("webfresh", tools.BARE_LOOP)]
                lead = f"**{min(peers) / costs['webfresh'].wall:.1f}x**" if peers else ""
                print(f"| {workload.title} | {' | '.join(cells)} | {lead} |")
                sys.stdout.flush()


if __name__ == "__main__":
    main()
