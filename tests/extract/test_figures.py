import pytest

from webfresh.extract.figures import Figure, figure_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("34.9 EUR\nInStock\nS: OutOfStock\nM: InStock", Figure(34.9, "EUR", True)),
        ("34.9 EUR\nOutOfStock", Figure(34.9, "EUR", False)),
        ("34.9 eur\r\nout of stock\r\n", Figure(34.9, "EUR", False)),
        ("12\nPreOrder", Figure(12, "", True)),
        ("-3.5", Figure(-3.5, "", True)),
        ("0", Figure(0, "", True)),
        ("0 EUR\nInStock", None),
        ("OutOfStock\n42: OutOfStock", None),
        ("3 of 4", None),
        ("", None),
    ],
)
def test_output_is_read_back(text, expected):
    assert figure_of(text) == expected
