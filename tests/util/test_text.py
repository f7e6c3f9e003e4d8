import pytest

from webfresh.util.text import isolated, one_line, printable

FAMILY = "👩\u200d👩\u200d👧🏽"
JOINED = "می\u200cخواهم"


@pytest.mark.parametrize("unit", [FAMILY, "🇳🇴", "e\u0301", "क्षि", f"{JOINED} "])
def test_a_cut_splits_no_grapheme_and_no_joined_word(unit):
    for limit in range(10, 30):
        assert not one_line(unit * 30, limit).removesuffix("…").replace(unit.strip(), "").strip()


def test_an_isolate_outlasts_a_cut_and_is_closed():
    line = one_line(isolated("שלום " * 20), 20)
    assert (len(line), line[-2:], printable(line)) == (20, "…\u2069", line)


@pytest.mark.parametrize("text", ["\u2068open", "\u2068a\nb\u2069", "\u2068a\u202eb\u2069", "\u2067a\u2069"])
def test_a_control_that_could_steer_its_neighbours_is_spelt_out(text):
    assert printable(text).isascii()


def test_one_line_drops_a_pages_bidi_marks():
    assert one_line("\u202bשלום\u202c") == "שלום"
