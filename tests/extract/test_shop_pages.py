import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from webfresh.errors import NothingMatched
from webfresh.extract.figures import figure_of
from webfresh.extract.prices.product import is_product_page
from webfresh.extract.prices.product import read_price as price

BUTTON = "<button>Add to cart</button>"
TILES = "".join(f"<li><a href=/p{n}><img src=a>Mug {n}</a><p class=price>€{n}.50</p></li>" for n in (4, 5))


def page(body="", head=""):
    return f"<title>Steel kettle | Shop</title>{head}<nav>Gifts under €10</nav><main><h1>Steel kettle</h1>{body}</main>"


def category(link, price):
    words = "<p>It keeps tea warm for hours, and goes into any dishwasher without a care in the world.</p>" * 12
    return "".join(
        f"<div class=card><a href={link.format(n)}>Mug {n}</a>{price.format(n)}{words}</div>" for n in (4, 5, 6)
    )


def script(data):
    return f"<script type='application/ld+json'>{data if isinstance(data, str) else json.dumps(data)}</script>"


def offer(amount, state="InStock", **more):
    return {
        "@type": "Offer",
        "price": amount,
        "priceCurrency": "EUR",
        "availability": f"https://schema.org/{state}",
        **more,
    }


def product(offers=None, name="Steel kettle", **more):
    return {"@type": "Product", "name": name, "offers": offers, **more}


def meta(**values):
    return "".join(
        f"<meta property='product:{name.replace('__', ':')}' content='{value}'>" for name, value in values.items()
    )


KETTLE = json.dumps(product(offer(35)))


@pytest.mark.parametrize(
    "head",
    [
        script(f"//<![CDATA[\n{KETTLE}\n//]]>"),
        script(f"<!-- {KETTLE} -->"),
        script(KETTLE.replace("}}", ",},};")),
        script('{"@type": "WebSite"}' + KETTLE),
        script(KETTLE.replace('"', "&quot;")),
        script(KETTLE.replace('"offers"', r'"description": "Tom\'s", "Offers"')),
        script(KETTLE.replace('"offers"', '"description": "a 7" spout", "offers"')),
        script([product(offer(4.5), "Steel kettle filter"), product(offer(35))]),
        script([product(), product(offer(35))]),
        script([product(offer(35)), product({"@type": "AggregateOffer", "lowPrice": 29, "priceCurrency": "EUR"})]),
        script(product(offer(35), "Wasserkocher")),
        script({"@type": "WebPage", "mainEntity": product(offer("35,00 €"))}),
        script({"@graph": [product({"@id": "#o"}), offer(35) | {"@id": "#o"}]}),
        script(product({"@type": "AggregateOffer", "lowPrice": 35, "priceCurrency": "eur", "offers": {"availability": "InStock"}})),
        script(product([offer(20, itemCondition="UsedCondition"), offer(35)])),
        script(product([offer(35), offer(30, priceCurrency="GBP")])),
        *(
            script(product(offer(None, priceSpecification=[{"price": 5, **other}, {"price": 35}])))
            for other in (
                {"validForMemberTier": {"@id": "#gold"}},
                {"name": "Member price"},
                {"@type": "DeliveryChargeSpecification"},
                {"eligibleQuantity": {"minValue": 10}},
                {"referenceQuantity": {"value": 1, "unitCode": "LTR"}},
            )
        ),
        meta(price__amount="49", sale_price__amount="35.00", price__currency="EUR", availability="in stock"),
        script(product(offer(35, ""))) + meta(availability="instock"),
        "<p typeof=schema:Product><b property=schema:offers typeof=schema:Offer><meta property=schema:price content=35>"
        "<meta property=schema:priceCurrency content=EUR><link property=schema:availability href=schema:InStock></b></p>",
        "<data itemprop=price value=35>a bargain</data><meta itemprop=priceCurrency content=€><i itemprop=availability>In stock</i>",
    ],
)  # fmt: skip
def test_markup_as_shops_write_it(head):
    assert price(page(head=head)) == "35 EUR\nInStock"


@pytest.mark.parametrize(
    "html",
    [
        page(script(product(isRelatedTo=product(offer(4.5), "Mug")))),
        page(script([product(), product(offer(4.5), "Mug")])),
        page(script(product(offer(4.5), "Mug")) + "<a href=/mug>Mug</a>"),
        page(script({"@type": "ItemList", "itemListElement": [product(offer(4.5))]})),
        page(script(product(offer(0)))),
        page("<div class=related-products><b itemprop=price>4.50</b></div>"),
        page(head="<a href=/mug>Mug <b itemprop=price>4.50</b></a>"),
        page(f"<p>Sort by: newest</p><p>Mug</p><p class=price>€4.50</p>{BUTTON}"),
        page("<p class=price-per-measure>€4.50</p>"),
        page(f"<ul>{TILES}</ul>"),
        page(category("/mugs/{}", "<p class=price>€{}.50</p>")),
        page(category("/show.php?id={}", "<b itemprop=price>€{}.50</b>")),
        page(script([product(offer(n), f"Tall steel mug {n}") for n in (4, 5, 6)])),
        page("".join(f"<div><p>Another fine mug, number {n}</p><p class=price>€{n}</p></div>" for n in (4, 5, 6))),
        page("<h2>You may also like</h2><p class=price>€4.50</p>"),
        page("<p>Delivery: €4.50</p><p>€3 / month</p><p class=price>Member price €30</p><del>€49</del>"),
        page("<p>The town has spent nearly €400 on tea this year, which is more than planned.</p>"),
        page("<p>Boil it fast, and pour it with ease, says our happy team.</p><p>Get €130 in rewards</p>"),
        *(
            page(f"<p class=price></p><p>{words}</p>{BUTTON}")
            for words in (
                "Free delivery on orders over €40",
                "Free shipping from €40",
                "Kostenloser Versand ab 40 €",
                "Lease for €12 a month",
                "or 3 payments of €12",
                "Buy 10 for €30 each",
                "Used from €20",
                "€30 for members",
            )
        ),
        "<title>Error</title><h1>Error</h1><p>This service is unavailable.</p>",
        "",
    ],
)
def test_another_amount_is_never_taken_for_the_price(html):
    with pytest.raises(NothingMatched):
        price(html)


def test_links_to_its_variants_do_not_make_a_product_a_category():
    html = page(category("?size={}", "<p class=price>€{}.50</p>"))
    assert price(html, "https://shop.test/kettle") == "4.5 EUR"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>34,90 €</p>", "34.9 EUR"),
        ("<div class=prices><p>$3.46</p><p>$2.49</p><p>$1.71</p></div>", "3.46 $"),
        ("<p>Ár: 2 000 Ft</p>", "2000 HUF"),
        ("<p class=price>۱٬۲۵۰ تومان</p>", "1250 تومان"),
        ("<p><b>79 Kč</b><i>včetně DPH</i></p>", "79 CZK"),
        ("<div class=prices><b class=old-price>49 €</b> <b class=price>10 €</b></div>", "10 EUR"),
        ("<p class=price><b>49 €</b> <i>-29%</i> <b>35 €</b></p>", "35 EUR"),
        ("<div><div>$19</div><div>.99</div></div>", "19.99 $"),
        ("<p class=price>10x de R$ 8,00</p><p class=price>R$ 80,00</p>", "80 BRL"),
        ("<p class=price>Najniższa cena z 30 dni: 29 zł</p><p class=price>35 zł</p>", "35 PLN"),
        ("<dl><dt>List price<dd class=price>€49<dt>Price<dd class=price>€35</dl>", "35 EUR"),
        (f"<p>{'It boils water. ' * 200}</p><p class=price>€35</p>", "35 EUR"),
        ("<p class=price>€35</p><p>Size S sold out</p><input type=image alt='Add to cart'>", "35 EUR\nInStock"),
        ("<p class=price><s>$49</s> $35</p><p>You save: $14</p>", "35 $"),
        ("<table><tr><td>RRP:<td class=price>£55<tr><td>Price:<td>£48.99</table>", "48.99 GBP"),
        ("<p class=price>€49</p><p class=price>Now €35</p>", "35 EUR"),
        ("<p class=price>10,00 – 20,00 zł</p>", "10 PLN"),
        ("<div class=price><div>$</div><div>1,229</div> <div>99</div></div>", "1229.99 $"),
        ("<p><span class=price>$229</span><span>99</span></p>", "229.99 $"),
        ("<p class=price hidden>€1</p><p class=price>(€2.50 / 100 g)</p><p class=price>€5</p>", "5 EUR"),
        ("<p class=price>€29 excl. VAT</p><p class=price>€35 incl. VAT</p>", "35 EUR"),
        ("<div class=price><p>35,70 €</p><p>30,00 € exkl. 19 % MwSt.</p></div>", "35.7 EUR"),
        ("<p class=last-price>49 €</p><p>In blue or in white</p><p class=price>35 €</p>", "35 EUR"),
        ("<p><b class=price>34,90</b> inkl. MwSt.</p>", "34.9"),
        ("<p class=price>€35</p><p>Beschreibung nicht verfügbar</p>", "35 EUR"),
        ("<p class=price>€35</p><p>Wyprzedany</p><p>Napisz, gdy będzie dostępny</p>", "35 EUR\nOutOfStock"),
        (f"<ul>{TILES}</ul><p class=price>131 990 тг.</p>", "131990 KZT"),
        (f"<p class=price>€35</p><span class=badge>Sold out</span>{BUTTON}", "35 EUR\nInStock"),
        (
            "<p class=price>€35</p><p>Nicht auf Lager</p><button disabled>In den Warenkorb</button>",
            "35 EUR\nOutOfStock",
        ),
        (f"<p class=price>€35</p><p class=stock>Unavailable for store pickup</p>{BUTTON}", "35 EUR\nInStock"),
        (f"<p id=availability>Currently unavailable.</p><ul>{TILES}</ul>", "OutOfStock"),
        (script(product(offer(35, ""))) + "<p class=stock>Épuisé</p>", "35 EUR\nOutOfStock"),
    ],
)
def test_what_the_page_shows(body, expected):
    assert price(page(body)) == expected


@pytest.mark.parametrize(
    ("words", "state"),
    [
        *((each, "OutOfStock") for each in ("Ej i lager", "Ei varastossa", "Pas en stock", "Not yet available", "0 in stock", "没有货")),
        *((each, "InStock") for each in ("Nu op voorraad", "10 in stock", "Plus de 10 en stock", "Є в наявності")),
    ],
)  # fmt: skip
def test_a_negation_turns_the_stock_around(words, state):
    assert price(page(f"<p class=price>€35</p><p>{words}</p>")) == f"35 EUR\n{state}"


@pytest.mark.parametrize(
    "heading",
    [
        "<h3>Acme Kettle</h3>",
        "<p><b>Acme Kettle steel</b></p>",
        "<h2><a href=/acme>Acme</a> Kettle steel</h2>",
        "<p class=h1>Morning joy, a steel kettle for two</p>",
    ],
)
def test_a_heading_that_is_no_h1(heading):
    assert price(f"<title>Acme Kettle steel | Pots &amp; Pans</title>{heading}<p>€35</p>") == "35 EUR"


def test_a_price_inside_the_heading():
    assert price("<title>Kettle</title><h1>Kettle 2 <span class=price>€35</span></h1>") == "35 EUR"


def test_the_heading_is_the_one_that_repeats_the_title():
    html = "<title>Steel kettle</title><h1>Sale</h1><p class=price>€5</p><p>{}</p><h2>Steel kettle</h2><p>€35</p>"
    assert price(html.format("Welcome. " * 50)) == "35 EUR"


@pytest.mark.parametrize(
    ("head", "body", "expected"),
    [
        (script(product(offer(3490))), "34,90 €", 34.9),
        (script(product(offer("1.299"))), "1.299 €", 1299),
        (script(product(offer(49))), "<del>49 €</del> 35 €", 35),
        (script(product(offer("12.990", priceCurrency="CLP"))), "", 12990),
        (script(product(offer(29.33))), "34,90 €", 34.9),
        (script(product(offer(34.896001))), "34,90 €", 34.9),
        (script(product(offer(0.125))), "0,125 €", 0.125),
        (script(product(offer(19.99))), "24,99 €", 24.99),
        (meta(price__amount=29), "35 €", 35),
        (script(product(offer(49))), "35 €", 35),
        (script(product(offer(49))), "49 €</p><p class=price>35 €", 49),
        (script(product(offer(49))), "£35", 49),
    ],
)
def test_markup_yields_where_the_page_plainly_shows_another_price(head, body, expected):
    assert figure_of(price(page(f"<p class=price>{body}</p>", head))).value == expected


@pytest.mark.parametrize(
    "data",
    [
        product([offer(34, name="M"), offer(19, "OutOfStock", name="S")]),
        product([offer(34, sku="M"), offer(0, "OutOfStock", sku="S")]),
        product({"@type": "AggregateOffer", "lowPrice": 19, "offers": [offer(34, name="M"), offer(19, "OutOfStock", name="S")]}),
        product(hasVariant=[product(offer(19, "OutOfStock"), size="S"), product(offer(34), size="M")]),
        [product(offer(19, "OutOfStock"), size="S"), product(offer(34), size="M")],
        [product(productGroupID="k"), product(offer(19, "OutOfStock"), "S", inProductGroupWithID="k"), product(offer(34), "M", inProductGroupWithID="k")],
    ],
)  # fmt: skip
def test_the_cheapest_variant_in_stock_leads(data):
    lines = price(page(script(data))).splitlines()
    assert [each for each in lines if each not in ("M: 34 EUR", "S: 19 EUR")] == ["34 EUR", "InStock", "M: InStock", "S: OutOfStock"]  # fmt: skip


def variations(*rows):
    data = [{"attributes": {"attribute_size": size}, "display_price": amount, "is_in_stock": True} for size, amount in rows]  # fmt: skip
    return f"<form data-product_variations='{json.dumps(data)}'></form>"


def sizes(large):
    """The same two variants, in each of the ways that shops give them."""
    lowest = script(product({"@type": "AggregateOffer", "lowPrice": 75, "priceCurrency": "EUR", "availability": "InStock"}))  # fmt: skip
    return {
        "variant=2": script(product([offer(75, name="S", url="?variant=1"), offer(large, name="XL", url="?variant=2")])),
        "sku=kt-02": script(product([offer(75, name="S", sku="KT-01"), offer(large, name="XL", sku="KT-02")])),
        "size=xl": script(product(hasVariant=[product(offer(75), size="S"), product(offer(large), size="XL")])),
        "attribute_size=XL": lowest + variations(("S", 75), ("XL", large)),
        "id=8": f"{lowest}<select name=id><option>Choose<option value=7>S - €75<option value=8>XL - €{large}</select>",
    }  # fmt: skip


@pytest.mark.parametrize("query", sizes(0))
class TestVariants:
    def test_the_one_that_the_address_names_is_watched(self, query):
        assert price(page(sizes(120)[query]), f"http://a.test/kettle?{query}") == "120 EUR\nInStock"

    def test_the_price_of_each_counts(self, query):
        text = price(page(sizes(90)[query]), "http://a.test/kettle?utm_source=mail")
        assert text == "75 EUR\nInStock\nS: 75 EUR\nS: InStock\nXL: 90 EUR\nXL: InStock"


def test_a_variant_that_is_gone_is_not_replaced_by_another():
    with pytest.raises(NothingMatched, match="no longer offers the variant"):
        price(page(sizes(120)["variant=2"]), "http://a.test/kettle?variant=3")


def test_a_redirect_does_not_lose_the_variant():
    assert price(page(sizes(120)["variant=2"]), "http://a.test/b", "http://a.test/a?variant=2").startswith("120 EUR")


def test_a_choice_of_extras_is_no_variant():
    extras = "<select name=wrap><option>Paper - €2<option>Box - €4</select>"
    assert price(page(script(KETTLE) + extras)) == "35 EUR\nInStock"


@pytest.mark.parametrize(
    ("marked", "body", "state"),
    [
        ("InStock", "<p>Sold out</p><button disabled>Add to cart</button>", "OutOfStock"),
        ("InStock", "<button disabled>Sold out</button>", "OutOfStock"),
        ("InStock", "<p>Out of stock</p>", "OutOfStock"),
        ("InStock", "<p>Size S: sold out</p>", "InStock"),
        ("InStock", f"<p>Sold out</p>{BUTTON}", "InStock"),
        ("InStock", "<p>Choose a size</p><button disabled>Add to cart</button>", "InStock"),
        ("OutOfStock", f"<p>In stock</p>{BUTTON}", "InStock"),
        ("OutOfStock", BUTTON, "OutOfStock"),
        ("LimitedAvailability", "", "InStock"),
        ("OnlineOnly", "", "InStock"),
        *(("", f"<p>{words}</p>", "OutOfStock") for words in ("In stock soon", "Back in stock on 3 May", "Bald wieder lieferbar")),
    ],
)  # fmt: skip
def test_stock_is_what_a_visitor_sees(marked, body, state):
    assert price(page(f"<p class=price>€35</p>{body}", script(product(offer(35, marked))))) == f"35 EUR\n{state}"


def test_a_button_far_before_the_heading_tells_the_stock():
    box = f"<form>{BUTTON}</form>{'<p>Pay as you like, and send it back if you must.</p>' * 10}"
    assert price(page("<p class=price>€35</p>", box)) == "35 EUR\nInStock"


@pytest.mark.parametrize(
    "other",
    [
        {"priceComponentType": "https://schema.org/Installment"},
        {"priceSpecification": {"price": 5, "priceComponentType": "https://schema.org/Installment"}, "price": None},
        {"businessFunction": "http://purl.org/goodrelations/v1#LeaseOut"},
        {"eligibleQuantity": {"minValue": 10}},
        {"priceValidUntil": "2020-01-31"},
        {"validFrom": "2999-01-01"},
        {"validForMemberTier": {"@id": "#gold"}},
        {"itemCondition": "https://schema.org/RefurbishedCondition"},
    ],
)
def test_the_ordinary_offer_beats_a_lower_one(other):
    assert price(page(script(product([offer(5) | other, offer(35)])))) == "35 EUR\nInStock"


@pytest.mark.parametrize(
    ("name", "term"), [("priceType", "ListPrice"), ("validForMemberTier", "#gold"), ("itemCondition", "UsedCondition")]
)
def test_microdata_may_mark_another_offer_by_a_link(name, term):
    marked = "<p itemprop=offers itemscope><meta itemprop=price content={}>{}</p>"
    offers = marked.format(5, f"<link itemprop={name} href=https://schema.org/{term}>") + marked.format(35, "")
    assert price(page(f"<div itemscope itemtype=https://schema.org/Product>{offers}</div>")) == "35"


def test_the_only_price_holds_after_its_date():
    assert price(page(script(product(offer(35, priceValidUntil="2020-01-31"))))) == "35 EUR\nInStock"


def test_add_offers_a_price_that_has_no_markup_and_no_button(wf, site):
    done = wf("--jobs", "jobs.yaml", "--add", site.put("/kettle.html", page("<p class=price>€35</p>")))
    assert "filters: [price]" in done.out + done.err


@pytest.mark.parametrize("before", [("OutOfStock", "OutOfStock"), ("InStock", "OutOfStock")])
def test_a_variant_that_comes_back_alerts_even_as_another_sells_out(wf, site, before):
    def put(small, medium):
        return site.put("/kettle", page(script(product([offer(19, small, name="S"), offer(19, medium, name="M")]))))

    wf.jobs({"url": put(*before), "filters": ["price"], "alert_if": {"added": "InStock"}})
    wf()
    put("OutOfStock", "InStock")
    assert "M: InStock" in wf().out


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(1, 5), st.sampled_from(["InStock", "OutOfStock", "PreOrder"])), min_size=1, max_size=5
    )
)
def test_the_order_of_variants_is_no_change(rows):
    offers = [offer(amount, state, sku=f"k{n}") for n, (amount, state) in enumerate(rows)]
    assert price(page(script(product(offers)))) == price(page(script(product(offers[::-1]))))


KEYS = st.sampled_from(
    ["@id", "@type", "@graph", "name", "offers", "price", "availability", "hasVariant", "priceSpecification"]
)
LEAVES = st.sampled_from([None, True, 0, -1, 5, 1e300, "", "#a", "Product", "1,2,3", "InStock"])


@settings(derandomize=True, deadline=None)
@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12))
def test_any_json_gives_a_price_or_a_clear_error(data):
    with suppress(NothingMatched):
        figure = figure_of(price(page(script([data, product(data)]))))
        assert figure is None or figure.value > 0


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (page(f"<p class=price>€35</p>{BUTTON}"), True),
        (page("<p>€35</p>", script(KETTLE)), True),
        (page("<p>A review of a kettle.</p>", script(KETTLE)), False),
        (page(f"<ul>{TILES}</ul>{BUTTON}"), False),
        (page("<p>The fee is €35.</p>"), False),
        ("", False),
    ],
)
def test_is_product_page(html, expected):
    assert is_product_page(html) is expected
