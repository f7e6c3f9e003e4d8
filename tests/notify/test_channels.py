import contextlib
import email
import email.policy
import json
import os
import socket
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

import webfresh
from tests.server import free_port
from webfresh.notify import services


class Inbox:
    def __init__(self):
        self.mails, self.logins, self.refuses = [], [], b"\0"

    greylisted, password = None, b"right-password"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address == self.greylisted:
            return "450 try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.refuses in envelope.content:
            return "554 looks like spam"
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients = envelope.rcpt_tos
        return "250 OK"

    def authenticate(self, server, session, envelope, mechanism, data):
        self.logins.append((data.login, data.password))
        return AuthResult(success=data.password == self.password, handled=False)


@pytest.fixture
def smtp(wf, site):
    servers = []

    def start(keys, **options):
        inbox = Inbox()
        servers.append(
            Controller(inbox, hostname="127.0.0.1", port=free_port(), authenticator=inbox.authenticate, **options)
        )
        servers[-1].start()
        server = {"host": "127.0.0.1", "port": servers[-1].port, **keys}
        wf.config(report={"email": {"from": "Bot <bot@a.test>", "to": "a@a.test, b@a.test", "smtp": server}})
        return inbox

    wf.jobs(
        {
            "name": "Café\nBcc: x@evil.test",
            "url": site.put("/a", "<script>é</script>\n.\nBcc: y@evil.test"),
            "treat_new_as_changed": True,
        }
    )
    yield start
    for server in servers:
        server.stop()


@pytest.mark.parametrize("mode", ["starttls", "tls"])
def test_mail_goes_over_verified_tls(wf, smtp, tls, monkeypatch, mode):
    monkeypatch.setenv("PASSWORD", "right-password")
    options = {"tls_context": tls} if mode == "starttls" else {"ssl_context": tls, "auth_require_tls": False}
    inbox = smtp({mode: True, "user": "me", "password": "${PASSWORD}"}, **options)
    done = wf()
    assert (done.status, "certificate is not valid" in done.err, inbox.logins) == (1, True, [])
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    assert wf().status == 0
    (mail,) = inbox.mails
    assert (mail["Subject"], mail["Bcc"], inbox.recipients) == (
        '[webfresh] Café Bcc: x@evil.test: Added 3 lines: "<script>é</script>"',
        None,
        ["a@a.test", "b@a.test"],
    )
    assert "+<script>é</script>" in mail.get_body(("plain",)).get_content()
    assert "&lt;script&gt;é" in mail.get_body(("html",)).get_content()


@pytest.mark.parametrize("way", ["ca_file", "REQUESTS_CA_BUNDLE"])
def test_smtp_trusts_a_private_authority_as_jobs_do(wf, smtp, tls, monkeypatch, way):
    if way == "ca_file":
        inbox = smtp({"ca_file": os.path.abspath("ca.pem")}, tls_context=tls)
    else:
        inbox = smtp({}, tls_context=tls)
        monkeypatch.setenv(way, "ca.pem")
    assert (wf().status, len(inbox.mails)) == (0, 1)


def test_a_server_without_starttls_gets_nothing(wf, smtp):
    inbox = smtp({"password": "right-password"}, auth_require_tls=False)
    assert ("STARTTLS" in wf().err, inbox.logins, inbox.mails) == (True, [], [])


def test_the_password_may_come_from_the_keyring(wf, smtp, monkeypatch):
    inbox, stored = smtp({"starttls": False, "user": "me"}, auth_require_tls=False), {}
    monkeypatch.setitem(sys.modules, "keyring", SimpleNamespace(get_password=lambda *key: stored.get(key)))
    assert "there is no password" in wf().err
    stored["127.0.0.1", "me"] = "wrong-password"
    assert "535" in wf().err
    stored["127.0.0.1", "me"] = "right-password"
    assert (wf().status, len(inbox.mails)) == (0, 1)


@pytest.mark.parametrize("excluded", ["PLAIN", "LOGIN"])
def test_a_password_is_sent_as_utf_8_and_never_shown(wf, smtp, excluded):
    keys = {"starttls": False, "user": "jürg", "password": "grüezi-€"}
    inbox = smtp(keys, auth_require_tls=False, auth_exclude_mechanism=[excluded])
    done = wf()
    assert (inbox.logins, "535" in done.err, "ü" in done.err) == ([("jürg".encode(), "grüezi-€".encode())], True, False)
    inbox.password = "grüezi-€".encode()
    assert (wf().status, len(inbox.mails)) == (0, 1)


@pytest.mark.parametrize("lookup", ["getaddrinfo", "getfqdn"])
def test_an_smtp_name_lookup_that_hangs_ends_on_time(wf, monkeypatch, lookup):
    release = threading.Event()
    monkeypatch.setattr("webfresh.notify.smtp.TIMEOUT", 0.1)
    monkeypatch.setattr(socket, lookup, lambda *_: release.wait(60) and "")
    wf.config(report={"email": {"from": "a@a.test", "to": "b@a.test", "smtp": {"port": free_port()}}})
    assert "timed out after 0.1 s" in wf("--test-reporter", "email").err
    release.set()


def test_a_mail_that_is_refused_arrives_without_its_details(wf, smtp):
    inbox = smtp({"starttls": False})
    inbox.refuses = b"y@evil"
    assert wf().status == 0
    assert "refused the details" in inbox.mails[0].get_body(("plain",)).get_content()


def test_sendmail(wf, site):
    Path("sendmail").write_text('#!/bin/sh\necho "$@" > arguments; cat > mail\n')
    os.chmod("sendmail", 0o755)
    keys = {
        "from": "a@a.test",
        "to": ["b@a.test"],
        "reply_to": "c@a.test",
        "subject": "{count} in{jobs_files}",
        "html": False,
    }
    wf.config(report={"email": {**keys, "method": "sendmail", "sendmail": {"path": "./sendmail"}}})
    wf.jobs(site.put("/a", "a"), path="shops.yaml")
    wf("--jobs", "shops.yaml")
    mail = email.message_from_string(Path("mail").read_text())
    assert Path("arguments").read_text() == "-oi -f a@a.test -- b@a.test\n"
    assert (mail["Subject"], mail["Reply-To"], mail.get_content_type()) == ("1 in (shops)", "c@a.test", "text/plain")


def test_apprise_urls_are_tracked_one_by_one(wf, site):
    site.answer("/up", 200)
    wf.config(report={"apprise": [f"json://{site.host}/up", f"json://me:hunter22@{site.host}/down"]})
    wf.jobs({"url": site.put("/a", "@everyone"), "treat_new_as_changed": True})
    assert (
        wf.process().err == "webfresh: apprise/json-2: the service answered HTTP 404 (1 alert kept for the next run)\n"
    )
    site.answer("/down", 200)
    assert wf().status == 0
    assert (len(site.asked("/up")), len(site.asked("/down"))) == (1, 2)
    assert "+@\u200beveryone" in json.loads(site.asked("/up")[0].body)["message"]
    wf.config(report={"apprise": {"ops": "nonsense://x"}})
    assert wf("--test").err == "apprise/ops: Apprise does not accept this URL, or these keys\n"


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("telegram", {"bot_token": "123:abc", "chat_id": [-45], "silent": True, "monospace": True}, ["api.telegram.org/bot123:abc/", "-45", '"disable_notification": true', "<pre>", "&lt;"]),
        ("telegram", {"bot_token": "123:abc", "chat_id": "@news"}, ["@news", "&lt;"]),
        ("discord", {"webhook_url": "https://discord.com/api/webhooks/123/abc"}, ["discord.com/api/webhooks/123/abc", "```diff"]),
        ("discord", {"webhook_url": "https://discord.com/api/webhooks/123/abc", "embed": True}, ["embeds", "```diff"]),
        ("pushover", {"app": "app1", "user": "user1", "priority": "lowest"}, ["api.pushover.net", "app1", "user1", "spacealarm", "'-2'"]),
        ("pushbullet", {"api_key": "o.key"}, ["api.pushbullet.com", "o.key"]),
        ("prowl", {"api_key": "a" * 40, "priority": 2, "application": "Shop"}, ["api.prowlapp.com", "a" * 40, "Shop", "'priority': 2"]),
        ("mailgun", {"api_key": "key-1", "domain": "mg.a.test", "from_mail": "me@a.test", "to": "you@a.test", "region": "eu"}, ["api.eu.mailgun.net/v3/mg.a.test", "key-1", "me@a.test", "you@a.test"]),
        ("discord", {"webhook_url": "https://discord.com/api/webhooks/123/abc?wait=true&thread_id=77"}, ["'thread_id': '77'"]),
    ],
)  # fmt: skip
def test_hosted_services_get_the_peers_keys(site, monkeypatch, name, keys, expected):
    """These services have fixed addresses, so the request is caught as Apprise hands it to requests."""
    import requests

    sent = []

    def catch(session, method, url, **options):
        sent.append(f"{url} {options}")
        answer = requests.Response()
        answer.status_code, answer._content = 200, b'{"ok": true}'
        return answer

    monkeypatch.setattr(requests.Session, "request", catch)
    services._plugin.cache_clear()
    job = {"url": site.put("/a", "<b>news</b>"), "treat_new_as_changed": True}
    list(webfresh.run(webfresh.build([job], database="db", config={"report": {name: keys}})))
    (request,) = sent
    assert [part for part in [*expected, "news"] if part not in request] == []
    assert "<b>news" not in request


def test_owed_alerts_follow_an_apprise_url_that_is_moved_or_mended(wf, site):
    up, down, typo = (f"json://{site.host}/{name}" for name in ("up", "down", "typo"))
    site.answer("/up", 200)
    site.answer("/typo", 301, Location="/up")
    wf.jobs(site.put("/a", "a"))
    wf.config(report={"apprise": [up, typo, down]})
    assert wf().err.count("kept for the next run") == 2
    for path in ("/down", "/repaired"):
        site.answer(path, 200)
    site.requests.clear()
    wf.config(report={"apprise": [down, typo.replace("typo", "repaired"), up]})
    assert (wf().status, sorted(request.path for request in site.requests)) == (0, ["/a", "/down", "/repaired"])


def test_a_recipient_who_is_put_off_gets_the_mail_later(wf, smtp):
    inbox = smtp({"starttls": False})
    inbox.greylisted = "b@a.test"
    assert ("450" in wf().err, inbox.mails) == (True, [])
    inbox.greylisted = None
    assert (wf().status, len(inbox.mails), len(inbox.recipients)) == (0, 1, 2)


def test_an_smtp_greeting_that_trickles_ends_on_time(wf, site, monkeypatch):
    def trickle():
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            for _ in range(600):
                client.sendall(b"220-wait\r\n")
                time.sleep(0.05)

    monkeypatch.setattr("webfresh.notify.smtp.TIMEOUT", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        server = {"host": "127.0.0.1", "port": listener.getsockname()[1]}
        wf.config(report={"email": {"from": "a@a.test", "to": "b@a.test", "smtp": server}})
        assert "timed out after 0.3 s" in wf("--test-reporter", "email").err
