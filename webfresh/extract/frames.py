"""The marks that a rendering puts around the content of a page's frames."""

START = "<div data-webfresh-frame>"
END = "<!--/webfresh-frame-->"  # after the outermost only


def without_frames(data: bytes) -> bytes:
    """A rendered document as it would be had its frames not been read."""
    *framed, rest = data.split(END.encode())
    if not framed:
        return data
    parts = (part.partition(START.encode())[0] for part in framed)
    return b"".join((*parts, rest)).replace(b"webfresh-frameset", b"frameset")
