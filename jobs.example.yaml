# Copy this to jobs.yaml, keep what you like, and run: webfresh
# To check the file without fetching anything: webfresh --test
# Jobs are separated by `---`. Every key is in docs/jobs.md.

# A feed: only new and updated entries are reported.
name: CPython releases
url: https://github.com/python/cpython/tags.atom
tags: [python, feeds]
filters: [feed]
every: 6h
---
# A busy feed, narrowed, and checked as often as it turns out to change.
name: LWN on Python
url: https://lwn.net/headlines/rss
tags: [python, feeds]
filters:
  - feed:
      include: (?i)python
every: auto
---
# A page's subject, without its menus, banners and teasers.
name: PSF privacy notice
url: https://www.python.org/privacy/
filters: [content]
every: 1d
---
# A list page that has no feed: only new entries are reported.
name: Python jobs
url: https://www.python.org/jobs/
filters: [items]
every: 6h
---
# A part of a page, as text. Quote a selector that has a # in it.
name: Python downloads
url: https://www.python.org/downloads/
tags: [python]
filters:
  - css: "#content"
  - html2text
every: 1d
---
# One value from a JSON API.
name: Latest requests
url: https://api.github.com/repos/psf/requests/releases/latest
filters:
  - jq: .tag_name
---
# A price, with an alert only when it is low. This shop exists to be scraped.
name: A Light in the Attic
url: https://books.toscrape.com/catalogue/a-light-in-the-attic_1000/index.html
filters: [price]
alert_if:
  below: 45
---
# A mirror: the file is touched only when it differs, so make can depend on it.
name: Public suffix list
url: https://publicsuffix.org/list/public_suffix_list.dat
file: mirror/public_suffix_list.dat
every: 1d
---
# A page that JavaScript renders. It needs a browser: webfresh --install-browser
name: Quotes
url: https://quotes.toscrape.com/js/
use_browser: true
filters:
  - css: .quote .text
  - html2text
enabled: false
