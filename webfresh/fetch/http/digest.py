"""Digest authentication (RFC 7616).

requests' own takes a list of challenges for one, lacks most algorithms, and signs a path only up to its `;`.
"""

import hashlib
import os
import re

from webfresh.errors import CheckError
from webfresh.fetch.http.response import list_items
from webfresh.util.text import encode, one_line

# SHA and SHA-512 are in no standard, but servers that were tested with requests ask for them.
_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256", "SHA": "sha1", "SHA-512": "sha512"}
_SESSION = "-SESS"
_COUNT = "00000001"  # each challenge is answered once

Challenge = dict[str, str]  # as in all headers, each character stands for one byte


def authorization(www_authenticate: str, login: tuple[str, str], method: str, target: str) -> str:
    """The answer to the first Digest challenge that can be answered. Empty if the server asks for no Digest."""
    challenges = _challenges(www_authenticate)
    for challenge in challenges:
        if not _unsupported(challenge):
            return _answer(challenge, login, method, target, os.urandom(16).hex())
    if challenges:
        what = one_line(_unsupported(challenges[0]), 60)
        message = f"HTTP 401: the server asks for a Digest login with {what}, which webfresh cannot give"
        raise CheckError(message, "http", http_status=401)
    return ""


def _challenges(header: str) -> list[Challenge]:
    found = []
    fields: Challenge = {}
    for item in list_items(header):
        name, _, value = item.partition("=")
        words = name.lower().split()
        if not words:
            continue
        if len(words) > 1 or not value:  # a scheme begins
            fields = {}
            if words[0] == "digest":
                found.append(fields)
        fields[words[-1]] = re.sub(r"\\(.)", r"\1", value.strip().removeprefix('"').removesuffix('"'))
    return [each for each in found if "realm" in each and "nonce" in each]


def _unsupported(challenge: Challenge) -> str:
    algorithm = challenge.get("algorithm", "MD5")
    if algorithm.upper().removesuffix(_SESSION) not in _HASHES:
        return f"algorithm={algorithm}"
    protections = challenge.get("qop") or "auth"
    if "auth" not in protections.replace(",", " ").split():
        return f"qop={protections}"
    return ""


def _answer(challenge: Challenge, login: tuple[str, str], method: str, target: str, cnonce: str) -> str:
    algorithm = challenge.get("algorithm", "MD5")
    hash_name = _HASHES[algorithm.upper().removesuffix(_SESSION)]

    def hashed(*parts: str) -> str:
        return hashlib.new(hash_name, ":".join(parts).encode("latin-1"), usedforsecurity=False).hexdigest()

    user, password = (encode(each).decode("latin-1") for each in login)
    nonce = challenge["nonce"]
    secret = hashed(user, challenge["realm"], password)
    if algorithm.upper().endswith(_SESSION):
        secret = hashed(secret, nonce, cnonce)

    quoted = {"username": user, "realm": challenge["realm"], "nonce": nonce, "uri": target}
    plain = {"algorithm": algorithm}
    if challenge.get("qop"):
        quoted |= {"cnonce": cnonce, "response": hashed(secret, nonce, _COUNT, cnonce, "auth", hashed(method, target))}
        plain |= {"qop": "auth", "nc": _COUNT}
    else:  # the older form, of RFC 2069
        quoted["response"] = hashed(secret, nonce, hashed(method, target))
    if "opaque" in challenge:
        quoted["opaque"] = challenge["opaque"]
    fields = [f"{name}={_in_quotes(value)}" for name, value in quoted.items()]
    fields += [f"{name}={value}" for name, value in plain.items()]
    return "Digest " + ", ".join(fields)


def _in_quotes(value: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'
