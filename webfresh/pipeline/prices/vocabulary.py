"""The words that shops put beside prices, in the web's commonest languages."""

import re

from webfresh.pipeline.prices.offers import IN_STOCK, OUT_OF_STOCK


def _any_of(spaced: str, unspaced: str) -> re.Pattern[str]:
    """For text in lower case. A spaced phrase must begin a word; the others are from scripts without such spaces."""
    return re.compile(rf"(?<![^\W\d])(?:{spaced})|{unspaced}")


_SOLD_OUT = _any_of(
    r"out[ -]of[ -]stock|sold[ -]?out|unavailable|(?:not|no longer) (?:currently )?(?:available|in stock)|discontinued"
    r"|(?:notify|email) me when|ausverkauft|vergriffen|nicht (?:mehr )?(?:verfügbar|lieferbar|vorrätig|auf lager)"
    r"|épuisé|rupture de stock|indisponible|(?:non|plus|pas) disponible|agotado|sin (?:stock|existencias)"
    r"|no (?:está )?disponible|esaurito|non (?:è )?disponibile|esgotado|indisponível|fora de estoque|uitverkocht"
    r"|niet (?:meer )?(?:op voorraad|leverbaar|beschikbaar)|niedostępny|wyprzedan|brak w magazynie|vyprodáno|vypredané"
    r"|není skladem|nie je (?:skladom|na sklade)|nedostupn|slutsåld|slut i lager|utsolgt|udsolgt|ikke på lager"
    r"|loppuunmyyty|elfogyott|nincs (?:raktáron|készleten)|stoc epuizat|indisponibil|ni na zalogi|rasprodano|tükendi"
    r"|stokta yok|нет в наличии|не в наличии|распродан|немає в наявності|изчерпан|εξαντλ|μη διαθέσιμο|hết hàng"
    r"|stok habis",
    "售完|售罄|缺货|缺貨|无货|已下架|在庫切れ|在庫なし|売り切れ|品切れ|품절|غير متوفر|نفدت|สินค้าหมด",
)
_AVAILABLE = _any_of(
    r"(?<!back )in[ -]stock|auf lager|lieferbar|vorrätig|sofort verfügbar|en stock|disponibilità immediata"
    r"|em (?:stock|estoque)|disponibilité immédiate|verfügbar\W*$|ready to ship"
    r"|op voorraad|w magazynie|skladem|skladom|na sklade|i lager|på lager|varastossa|raktáron|készleten|[iî]n stoc\b"
    r"|na zalogi|stokta|в наличии|в наявності|còn hàng|(?:available|disponible|disponibile|disponível|dostępny)\W*$",
    "有货|有貨|現貨|现货|在庫あり|متوفر",
)
BUY = _any_of(
    r"add to (?:\w+ )?(?:cart|basket|bag|trolley)|buy (?:it )?now|in den (?:warenkorb|einkaufswagen)|jetzt kaufen"
    r"|ajouter au panier|acheter|(?:añadir|agregar) a(?:l| la) (?:carr|cesta|bolsa)|comprar|aggiungi al carrello"
    r"|acquista|adicionar ao (?:carrinho|cesto)|in (?:de |het )?winkel(?:wagen|mand)|do koszyka|do košík[ua]|koupit"
    r"|kúpiť|i (?:varukorg|kundvagn|handlekurv|kurv)|ostoskoriin|ostukorvi|kosárba|adaug[aă] [iî]n co[sșş]"
    r"|[uv] košaric[uo]|sepete ekle|в корзину|купить|купити|до кошика|στο καλάθι|thêm vào giỏ",
    "加入购物车|加入購物車|立即购买|立即購買|カートに入れる|カートに追加|장바구니|구매하기|أضف إلى",
)
# These say that the amount after them is not what the product costs now.
OTHER_BEFORE = _any_of(
    r"was\b|rrp|msrp|(?:list|unit) price|(?:original|old|retail|previous|lowest) price|originally|compare|sav(?:e|ing)"
    r"|discount\W*$|coupon|voucher|cashback|deposit|shipping|delivery|postage|orders?\b|over\b|spend|member|club"
    r"|subscri|payments?\b|instal|financ|pay in|as low as|warranty|protection|worth|value"
    r"|used\b|trade.in|uvp|statt|bisher|vorher|spar(?:en|st)|ersparnis|versand|lieferung|gutschein|grundpreis"
    r"|unverb|livraison|économi|au lieu|conseillé|ancien|éco.?part|dont\b|env[ií]o|ahorr|antes|pvp\b|cuotas|frete"
    r"|portes|spedizione|risparmi|consigliato|listino|verzend|bezorg|adviesprijs|bespaar|dostaw|wysyłk|oszczędz"
    r"|doprav|ušetř|frakt|livrare|kargo|доставк|скидк|эконом|кредит|рассрочк|бонус|\d+ ?x\W*$",
    "原价|原價|市價|市价|定價|建議售價|运费|運費|会员|會員|折價|每期|分期|送料|参考価格|ポイント|배송|쿠폰|적립|정가",
)
_PER = r"\W{0,2}(?:/|per |pro |par |al |por |a )\s?"
OTHER_AFTER = re.compile(
    rf"{_PER}(?:mo|mth|week|wk|year|yr|day|mes|mês|měs|maand|mån|mies|woche|jahr|ay\b|мес|月|월)"
    r"|\s?(?:off\b|shipping|delivery|postage|cashback|discount|coupon|gift|credit|month|rabatt|gespart|sparen|versand"
    r"|mtl|de (?:réduction|remise|descuento|envío)|di (?:sconto|spedizione)|(?:for|with) (?:\w+ )?member|member"
    r"|x ?\d|以上|이상|할인|적립)"
)
PER_MEASURE = re.compile(rf"{_PER}(?:[0-9]|(?:k?g|m?l|lit\w+|m|oz|ounce|fl|lb|sq|count|serving|meal|кг|л)\b|m[2²])")
BEFORE_TAX = _any_of(r"ex(?:cl)?\.? (?:vat|tax|btw|moms)|ht\b|netto|zzgl\.? mwst|bez dph|brez ddv|sin iva", "税抜|未稅")
NOW = _any_of(r"now|sale|special|our price|jetzt|nur|maintenant|ahora|ora|agora|por|nu\b|teraz", "特[价價]|現價|现价")
PRICE = _any_of(
    r"price|preis|pri[xj]|precio|prezzo|preço|pre[tț]\b|pris\b|ci?j?ena|hinta|fiyat|цена|ціна", "[价價価]|판매가"
)
RELATED = _any_of(
    r"(?:related|similar|recommended|sponsored) (?:prod|item|for)|(?:may|might) (?:also )?like|customers (?:who|also)"
    r"|bought together|recently viewed|ähnliche|kunden (?:kauften|die)|produits similaires|vous aimerez"
    r"|(?:productos|produtos) (?:relacionados|similares)|prodotti (?:correlati|simili)|podobn|похожие",
    "相关商品|相關商品|推薦|推荐|関連商品|おすすめ",
)


# A line with one of these is not about whether the product can be ordered now.
ASIDE = _any_of(
    r"pick.?up|collect|in.stores?\b|chat|if\b|when (?:this|it)|abhol|filiale|magasin|tienda|negozio", "門市|店舗"
)


def stock(text: str) -> str:
    """The availability that a phrase states, if any."""
    text = text.lower()
    return OUT_OF_STOCK if _SOLD_OUT.search(text) else IN_STOCK if _AVAILABLE.search(text) else ""
