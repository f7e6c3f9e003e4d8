import gzip

import pytest
from conftest import filtered

from webfresh.pipeline.entries.items import is_sitemap


def sitemap(*names, modified="2024-01-01"):
    urls = "".join(f"<url><loc>https://a.test/{name}</loc><lastmod>{modified}</lastmod></url>" for name in names)
    return f"<?xml version='1.0'?><urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>{urls}</urlset>"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_sitemap_gives_its_urls(pack):
    data = pack(sitemap("a", "b?c&d").encode())
    assert is_sitemap(data)
    assert filtered(data, "items").split() == ["https://a.test/a", "https://a.test/b?c&d"]
