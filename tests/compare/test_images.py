import base64
import io
import random
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import webfresh
from webfresh.compare import images
from webfresh.errors import CheckError, ConfigError

FONT = ImageFont.load_default(13)


def job(**options):
    return webfresh.build([{"url": "http://a.test/", "differ": {"name": "image", **options}}], database="unused").jobs[
        0
    ]


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def sheet(lines, side=(), height=None, shift=0):
    """Black text on white, 20 pixels to the line, with a second column."""
    image = Image.new("RGB", (400, height or 20 * len(lines) + 20), "white")
    for left, column in ((10, lines), (300, side)):
        for number, line in enumerate(column):
            ImageDraw.Draw(image).text((left + shift, 10 + 20 * number), line, "black", FONT)
    return image


def prose(count, seed=0):
    chance = random.Random(seed)
    return ["".join(chance.choices("abdefghkpqy  ", k=12)).strip() + "." for _ in range(count)]


def compared(old, new, **options):
    old, new = (each if isinstance(each, bytes) else saved(each) for each in (old, new))
    return images.compare(job(**options), images.read(job(), old), images.read(job(), new))


def spans(picture):
    return min(each.y for each in picture.regions), max(each.y + each.height for each in picture.regions)


@pytest.mark.parametrize(("before", "after"), [("white", "#ececec"), ("#c00", "#070"), ("white", "black")])
def test_a_badge_is_a_change(before, after):
    old, new = sheet(prose(30)), sheet(prose(30))
    old.paste(before, (350, 100, 370, 120))
    new.paste(after, (350, 100, 370, 120))
    (region,) = (picture := compared(old, new)).regions
    assert (region.x, region.y, region.width, region.height) == (344, 100, 32, 20)
    assert picture.sentence == "One region changed: 32 × 20 pixels, on the right, 100 from the top."


@pytest.mark.parametrize(("before", "after"), [("3", "8"), ("5", "6"), ("1 5", "1.5"), ("1.5", "1,5"), ("c", "e")])
def test_one_small_character_is_a_change(before, after):
    assert len(compared(sheet([f"Price {before}"]), sheet([f"Price {after}"])).regions) == 1


def test_smoothing_and_compression_are_no_change():
    text = sheet(prose(20))
    smoothed = text.transform(text.size, Image.AFFINE, (1, 0, 0.25, 0, 1, 0), Image.BILINEAR)
    assert [compared(text, each) for each in (smoothed, saved(text, "JPEG", quality=85), saved(text, "BMP"))] == [
        None
    ] * 3


@settings(max_examples=15)
@given(st.integers(0, 30), st.integers(1, 3), st.booleans(), st.booleans())
def test_only_what_came_or_went_is_marked(at, count, has_sidebar, is_removal):
    lines, side = prose(40), prose(38, 1) * has_sidebar
    pair = [sheet(lines, side), sheet([*lines[:at], *prose(count, 2), *lines[at:]], side)]
    picture = compared(*pair[:: -1 if is_removal else 1])
    top, bottom = spans(picture)
    assert 20 * at <= top < bottom <= 20 * (at + count) + 24
    assert all(each.x + each.width < 300 for each in picture.regions)


def test_a_bar_that_only_grows_is_a_change():
    old, new = Image.new("RGB", (100, 200), "white"), Image.new("RGB", (100, 200), "white")
    old.paste("blue", (40, 100, 60, 200))
    new.paste("blue", (40, 70, 60, 200))
    assert spans(compared(old, new)) == (70, 100)


@settings(max_examples=60)
@given(*[st.tuples(st.integers(1, 40), st.integers(1, 40))] * 2, st.randoms(use_true_random=False), st.integers(1, 9))
def test_a_picture_holds_its_regions(old_size, new_size, chance, colours):
    def stripes(size):
        rows = (bytes([chance.randrange(colours) * 31]) * size[0] for _ in range(size[1]))
        return Image.frombytes("L", size, b"".join(rows))

    picture = compared(stripes(old_size), stripes(new_size))
    assert picture or (old_size[0] == new_size[0])
    for each in picture.regions if picture else ():
        assert 0 <= each.x < each.x + each.width <= picture.width
        assert 0 <= each.y < each.y + each.height <= picture.height


def test_a_long_page_is_shown_around_its_changes():
    old, new = (sheet(prose(20), height=9000) for _ in range(2))
    for top in (2000, 8000):
        new.paste("red", (100, top, 120, top + 20))
    picture = compared(old, new)
    after = Image.open(io.BytesIO(picture.after.data))
    assert after.size == (picture.width, picture.height) < (400, 800)
    assert [after.getpixel((each.x + 10, each.y + 10)) for each in picture.regions] == [(255, 0, 0)] * 2


def test_a_large_picture_is_made_smaller():
    old, new = (Image.frombytes("RGB", (1600, 600), random.Random(seed).randbytes(2_880_000)) for seed in (1, 2))
    picture = compared(old, new)
    assert (picture.width, picture.marked.media_type, picture.sentence) == (
        1280,
        "image/jpeg",
        "Most of the picture changed.",
    )
    assert len(picture.marked.data) <= 1_000_000


def test_mse_threshold():
    old, new = Image.new("RGB", (100, 100)), Image.new("RGB", (100, 100))
    new.paste((100, 100, 100), (0, 0, 10, 10))
    assert [bool(compared(old, new, mse_threshold=limit)) for limit in (99, 101)] == [True, False]


def test_later_frames_and_white_on_nothing_count():
    def animation(colour):
        return saved(
            Image.new("RGB", (30, 30)), "GIF", save_all=True, append_images=[Image.new("RGB", (30, 30), colour)]
        )

    assert spans(compared(animation("red"), animation("blue"))) == (30, 60)
    assert compared(Image.new("RGBA", (9, 9), "#fff0"), Image.new("RGBA", (9, 9), "#ffff"))


@pytest.mark.parametrize("size", [(30, 30), (20, 30), (50, 30)])
def test_every_page_of_a_tiff_counts(size):
    def fax(colour):
        return saved(Image.new("RGB", (30, 30)), "TIFF", save_all=True, append_images=[Image.new("RGB", size, colour)])

    assert spans(compared(fax("red"), fax("blue"))) == (30, 60)


def test_avif_is_read():
    assert images.read(job(), saved(Image.new("RGB", (30, 20)), "AVIF")).text.startswith("Image of 30 × 20")


@pytest.mark.parametrize(("kind", "encode"), [("base64", base64.encodebytes), ("ascii85", base64.a85encode)])
def test_an_encoded_image_is_read_and_read_again(kind, encode):
    data = saved(sheet(["a"]))
    assert (
        images.read(job(data_type=kind), encode(data))
        == images.read(job(data_type=kind), data)
        == images.read(job(), data)
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"<svg/>", "not an image .* use screenshot"),
        (b"https://a.test/1.png\n", "give the image's own URL"),
        (saved(sheet(prose(9)))[:-900], "damaged"),
        (saved(Image.new("1", (10_000, 10_001))), "the limit is 100 million"),
        (saved(Image.new("1", (20_000, 10_000))), "more than 100 million"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_says_why(data, message):
    with pytest.raises(CheckError, match=message):
        images.read(job(), data)


def test_pillow_is_asked_for(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(ConfigError, match="pip install 'Pillow'"):
        job()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("differ: {name: image, data_type: filename}", "opens no file or URL that a site names"),
        ("differ: {name: image, data_type: url}", "opens no file or URL that a site names"),
        ("differ: image\nignore_order: true", "does not apply to an image"),
        ("screenshot: true", "screenshot needs use_browser"),
        ("use_browser: true\nmask: .ad", "mask needs screenshot"),
        ("use_browser: true\nscreenshot: #main", "quote it"),
        ("use_browser: true\nscreenshot: true\nfilters: html2text", "filters does not apply to a screenshot"),
    ],
)
def test_keys_that_could_do_nothing_are_refused(keys, message):
    Path("jobs.yaml").write_text(f"url: http://a.test/\n{keys}\n")
    with pytest.raises(ConfigError, match=message):
        webfresh.load()


def test_rounding_of_what_was_pushed_down_is_not_marked_and_hides_nothing():
    def page(push, badge):
        image = sheet([], prose(20, 1), height=900 + round(push))
        for number, line in enumerate(prose(40)):
            ImageDraw.Draw(image).text((10, round(20.3 * number + push)), line, "black", FONT)
        image.paste(badge, (200, round(300 + push), 220, round(320 + push)))
        return image

    regions = compared(page(0, "green"), page(30.5, "red")).regions
    assert {(each.x, each.width) for each in regions} == {(200, 24)}


@pytest.mark.parametrize("flag", ["--diff", "--test-differ"])
def test_stored_images_are_compared_by_their_looks(wf, site, flag):
    for lines in (["one"], ["one", "two"]):
        wf.jobs({"url": site.put("/a.png", saved(sheet(lines, height=80))), "differ": "image"}), wf()
    assert "One region changed" in wf(flag, 1).out


def test_to_watch_the_text_in_place_of_the_looks_is_no_change(wf, site):
    wf.jobs({"url": site.put("/a", saved(sheet(["one"])), kind="image/png"), "differ": "image"}), wf()
    wf.jobs({"url": site.put("/a", "text")})
    assert wf.statuses() == ["unchanged"]
