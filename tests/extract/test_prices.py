import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import filtered
from webfresh.extract import numbers


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("118, 99 TL", "118.99"), ("$8. 94", "8.94"), ("$5, 10 left", "5"), ("1.899,-", "1899"), ("3.1415.— x", "3.1415"),
        ("۱٬۲۵۰٬۰۰۰ تومان", "1250000"), ("３，９８０円", "3980"), ("￥99，3件", "99"), ("640,500 DT", "640.5"),
        ("$1,299.00", "1299"), ("1.299,00 EUR", "1299"), ("1.299 €", "1299"), ("1,299 left", "1299"), ("1 299,5 kr", "1299.5"),
        ("CHF 1'299.90", "1299.9"), ("0.125", "0.125"), ("12,5 %", "12.5"), ("−3.5 °C", "-3.5"), ("-$5", "-5"), ("A-10", "10"),
        ("<span>34</span><sup>99</sup>", "34.99"), ("<del>$49.00</del> $29.00", "29"), ("~~49~~ 29", "29"),
        ("Save 20%! 2 for $50", "50"), ("<td>34</td><td>99</td>", "34"), ("<b>34<i>.</i></b><b>99</b>", "34.99"),
        ("1,23,456.7", "123456.7"), ("<h1 data-n='9'>&#163;51.77.</h1>", "51.77"), ("[x](http://a/1) 20,-", "20"), ("1000", "1000"),
        ("2e-05", "0.00002"), ("19€99", "19.99"), ("1.019<sup>€99</sup>", "1019.99"), ("$19 <sup>99</sup>", "19.99"),
        ("**19**,99 €", "19.99"), ("$**1**,299", "1299"), ("<style>b{width:100px}</style><b>42</b>", "42"), ("–5 °C", "-5"),
        ("<del>$20.00</del><i>Original price was: $20.00.</i><ins>$15</ins>", "15"), ("<s>$5</s> $5", "5"), ("<s>$5</s> $5, 3 left", "5"),
        ("<span class='line-through'>$20</span> <!-- > $30 -->$<!-- -->15", "15"),
        (f"<del>{'<i></i>' * 99}$20</del> $15", "15"),
        ("2 pairs for 1.299 TL", "1299"), ("Pack of 2: 1 299 руб.", "1299"), ("2個 1,980円", "1980"), ("2개 9,900원", "9900"),
        ("2 x Rs. 499", "499"), ("2 x Rp15.000", "15000"), ("2 for HUF 990", "990"), ("2 for 12.500 KWD", "12.5"), ("2 $5", "5"),
        ("TOP 10 for $5", "5"), ("3 for 20 TRY", "20"), ("3 of ALL 20", "3"), ("$229<span>99</span>", "229.99"),
        ("<b>1.229</b><i>99</i> zł", "1229.99"), ("29,99€29,99€", "29.99"), ('<data value="12.5">twelve and a half</data>', "12.5"),
    ],
)  # fmt: skip
def test_number(text, expected):
    assert filtered(text, "number") == expected


def test_every_currency_sign_marks_a_price():
    signs = [sign for sign in map(chr, range(0x10000)) if unicodedata.category(sign) == "Sc"]
    assert {numbers.read(text) for sign in signs for text in (f"2 for {sign}7", f"2 for 7 {sign}")} == {7}


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_a_figure_reads_the_same_in_any_style(value, marks):
    assert (
        numbers.read(f"Now {value:,.2f} EUR".replace(",", "G").replace(".", marks[1]).replace("G", marks[0])) == value
    )


def linked(data):
    return f"<script type='application/ld+json'>{{oops</script><script type='application/ld+json'>{json.dumps(data)}</script>"


OFFER = {"@type": "Offer", "price": "1299.000", "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
MARKED = "<p itemprop=offers><b itemprop=price>{}</b><i itemprop=priceCurrency>EUR</i><link itemprop=availability href=InStock></p>"


@pytest.mark.parametrize(
    "html",
    [
        linked({"@type": "Product", "offers": OFFER, "isRelatedTo": {"offers": {"price": 1}}}),
        linked({"@graph": [{"@type": "WebSite"}, {"@type": "Product", "offers": [OFFER | {"price": 1500}, OFFER]}]}),
        linked(
            [
                {
                    "hasVariant": [
                        {
                            "offers": {
                                "priceSpecification": {"price": "1.299,00", "priceCurrency": "EUR"},
                                "availability": "InStock",
                            }
                        }
                    ]
                }
            ]
        ),
        linked({"@type": "MobileApplication", "offers": {"price": 0}}) + linked({"@type": "Product", "offers": OFFER}),
        linked({"offers": {"@type": "AggregateOffer", "offers": [OFFER | {"price": 1500}, OFFER]}}),
        linked(
            OFFER
            | {"price": None, "priceSpecification": [{"price": 9, "priceType": "StrikethroughPrice"}, {"price": 1299}]}
        ),
        "<div itemscope>"
        + "".join(map(MARKED.format, ("1500", "<del>1 €</del> 1.299 €")))
        + f"<div itemscope>{MARKED.format(1)}",
        "<b itemprop=price content=1299>x</b><meta itemprop=priceCurrency content=EUR><link itemprop=availability href=http://schema.org/InStock>",
    ],
)
def test_price(html):
    assert filtered(html, "price").splitlines()[:2] == ["1299 EUR", "InStock"]
