"""The least that a workload can cost on requests or Playwright: fetch each URL, and neither compare nor keep a history.

Run it in a folder with the file `urls`, as `bare_loop.py plain WORKERS` or `bare_loop.py browser WORKERS`.
"""

import json
import os
import re
import sys
from pathlib import Path

MARKER = re.compile(r"mark\d+x\d+x")


def fetch_all(urls: list[str], workers: int) -> None:
    import ssl
    from collections import defaultdict
    from concurrent.futures import ThreadPoolExecutor

    import requests

    class OneTrustStore(requests.adapters.HTTPAdapter):
        def init_poolmanager(self, *args, **options):
            super().init_poolmanager(*args, ssl_context=context, **options)

        def cert_verify(self, *_):
            """requests would load the store again for each connection."""

    context = ssl.create_default_context() if urls[0].startswith("https:") else None
    session = requests.Session()
    session.trust_env = False
    session.mount("https://", OneTrustStore(pool_connections=workers))
    session.mount("http://", OneTrustStore(pool_connections=workers))
    stored = Path("etags.json")
    etags = json.loads(stored.read_text()) if stored.exists() else {}

    def fetch(of_one_host: list[str]) -> None:
        for url in of_one_host:
            response = session.get(url, headers={"If-None-Match": etags.get(url)})
            if response.status_code == 200:
                etags[url] = response.headers.get("ETag")
                print(MARKER.search(response.text)[0])

    by_host = defaultdict(list)
    for url in urls:
        by_host[url.split("/")[2]].append(url)
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(fetch, by_host.values()))
    stored.write_text(json.dumps(etags))


def render_all(urls: list[str], workers: int) -> None:
    import asyncio

    from playwright.async_api import async_playwright

    async def render(browser, room: asyncio.Semaphore, url: str) -> None:
        async with room, await browser.new_context() as context:
            page = await context.new_page()
            await page.goto(url)
            await page.wait_for_selector(".done")
            print(MARKER.search(await page.content())[0])

    async def main() -> None:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=os.environ["WEBFRESH_BROWSER_PATH"] or None)
            room = asyncio.Semaphore(workers)
            await asyncio.gather(*(render(browser, room, url) for url in urls))

    asyncio.run(main())


if __name__ == "__main__":
    loop = {"plain": fetch_all, "browser": render_all}[sys.argv[1]]
    loop(Path("urls").read_text().split(), int(sys.argv[2]))
