"""The words that shops put beside prices, in the web's commonest languages."""

import re

from webfresh.extract.prices.offers import IN_STOCK, OUT_OF_STOCK


def _any_of(spaced: str, unspaced: str) -> re.Pattern[str]:
    """For text in lower case. A spaced phrase must begin a word; the others are from scripts without such spaces."""
    return re.compile(rf"(?<![^\W\d])(?:{spaced})|{unspaced}")


_THERE = (
    r"(?<!back )in[ -]stock|auf lager|lagernd|lieferbar|vorrätig|en stock|em (?:stock|estoque)|op voorraad|leverbaar"
    r"|w magazynie|skladem|skladom|na sklad[eě]|i lager|på lager|varastossa|raktáron|készleten|[iî]n stoc\b|na zalogi"
    r"|na stanju|в наличии|в наявності|в наличност|на складе|còn hàng"
)
_OFFERED = r"available|verfügbar|disponib(?:le|ile?)|disponível|dostępny|beschikbaar|διαθέσιμο|tersedia"
_NOT = (
    r"(?:not?|non|nicht|niet|pas|não|nie|není|ni|nema|nije|ej|inte|ikke|ei|nu (?:e|este|mai)|nincs|brak"
    r"|нет?|немає?|μη)(?: [^\W\d]+){0,2}|plus|(?<![\d.,])0"
)
_SOON = (
    r"soon|shortly|bald|demnächst|in kürze|bientôt|prochainement|pronto|próximamente|em breve|brevemente|presto"
    r"|a breve|binnenkort|wkrótce|brzy|čoskoro|snart|pian|hamarosan|[iî]n curând|uskoro|kmalu|скоро|незабаром"
)
_FROM_A_DATE = (
    r"(?:on|from|ab(?: dem)?|à partir du|a partir del?|dal|vanaf|od) "
    r"[0-9]{1,2}(?:[./-][0-9]+|\w{0,2}\.? [^\W\d]{3,})"
)
_LATER = (
    rf"(?:{_SOON})(?: [^\W\d]+){{0,2}} (?:{_THERE}|{_OFFERED}|back in stock)"
    rf"|(?:in stock|{_THERE}|{_OFFERED})(?: again| wieder| de nuevo| very)? (?:{_SOON}|{_FROM_A_DATE})\b"
    r"|(?:coming|back) soon|ожидается"
)
_SOLD_OUT = _any_of(
    rf"(?:{_NOT}) (?:{_THERE}|{_OFFERED})|{_LATER}|out[ -]of[ -]stock|sold[ -]?out|unavailable|discontinued"
    r"|(?:notify|email) me when|ausverkauft|vergriffen|épuisé|rupture de stock|hors stock|indisponib|indisponível"
    r"|agotad|(?:sin|sem|fuera de|fora de) (?:stock|estoque|existencias)|esaurit|esgotad|uitverkocht|niedostępny"
    r"|wyprzedan|vyprodáno|vypredané|nedostupn|slutsåld|slut i lager|utsolgt|udsolgt|loppuunmyyty|elfogyott"
    r"|stoc epuizat|rasprodano|tükendi|stokta (?:yok|kalmad|bulunm)|распродан|закончился|изчерпан|εξαντλ|hết hàng"
    r"|stok habis|אזל|ناموجود",
    "售完|售罄|缺货|缺貨|无货|[没沒]有[现現]?[货貨]|已下架|在庫切れ|在庫なし|売り切れ|品切れ|품절"
    "|غير متوفر|نفدت|สินค้าหมด",
)
_AVAILABLE = _any_of(
    rf"{_THERE}|(?:{_OFFERED})\W*$|sofort verfügbar|disponibilit(?:à immediata|é immédiate)|ready to ship|stokta",
    "有货|有貨|現貨|现货|在庫あり|متوفر",
)
BUY = _any_of(
    r"add to (?:\w+ )?(?:cart|basket|bag|trolley)|buy (?:it )?now|in den (?:warenkorb|einkaufswagen)|jetzt kaufen"
    r"|ajouter au panier|acheter|(?:añadir|agregar) a(?:l| la) (?:carr|cesta|bolsa)|comprar|aggiungi al carrello"
    r"|acquista|adicionar ao (?:carrinho|cesto)|in (?:de |het )?winkel(?:wagen|mand)|do koszyka|do košík[ua]|koupit"
    r"|kúpiť|i (?:varukorg|kundvagn|handlekurv|kurv)|ostoskoriin|ostukorvi|kosárba|adaug[aă] [iî]n co[sșş]"
    r"|[uv] košaric[uo]|sepete ekle|в корзину|купить|купити|до кошика|στο καλάθι|thêm vào giỏ"
    r"|zum warenkorb hinzu"
    r"|mua ngay|k[öø]p\b|kjøp\b|kup teraz|u korpu|į krepšelį|grozam|в кошик|в количка|keranjang|beli sekarang|לסל",
    "加入购物车|加入購物車|立即购买|立即購買|カートに入れる|カートに追加|장바구니|구매하기|أضف إلى"
    "|افزودن به سبد|ใส่ตะกร้า",
)
# These say that the amount after them is not what the product costs now.
OTHER_BEFORE = _any_of(
    r"was\b|rrp|msrp|(?:list|unit) price|(?:original|old|retail|previous|lowest) price|originally|compare|sav(?:e|ing)"
    r"|discount\W*$|coupon|voucher|cashback|deposit|shipping|delivery|postage|orders?\b|over\b|spend|member|club"
    r"|subscri|payments?\b|instal|financ|pay in|as low as|warranty|protection|worth|value"
    r"|used\b|trade.in|uvp|statt|bisher|vorher|spar(?:en|st)|ersparnis|versand|lieferung|gutschein|grundpreis"
    r"|unverb|livraison|économi|au lieu|conseillé|ancien|éco.?part|dont\b|env[ií]o|ahorr|antes|pvp\b|cuotas|frete"
    r"|portes|spedizione|risparmi|consigliato|listino|verzend|bezorg|adviesprijs|bespaar|dostaw|wysyłk|oszczędz"
    r"|doprav|ušetř|frakt|livrare|kargo|доставк|скидк|эконом|кредит|рассрочк|бонус|\d+ ?x(?: de| of)?\W*$"
    r"|30 (?:days|tage|jours|días|dias|giorni|dag|dn[ií])|najniższ|niedrigst|původní|ord(?:\.|inarie) ?pris"
    r"|førpris|старая|стара ціна|eski|taksit|pre[tț] vechi|prp\b|parcela|mensualit|splátk|raty\b|emis?\b"
    r"|economi[sz]|ships?\b|free (?:with|from|above|on|for)|minimum|mindest|kostenlos|gratuit|gratis|grátis|offerte"
    r"|leas(?:e|ing)|monthly|monatlich|anzahlung|mitglied|socios?\b|adhérent|bulk|wholesale|refurbished|pre.?owned"
    r"|open.box|(?<!neu und )gebraucht|d.occasion|reconditionn|usad[oa]|usato"
    r"|(?:buy|ab|from|dès|desde) [0-9]+\b|[0-9]+ ?(?:\+|or more)",
    "原价|原價|市價|市价|定價|建議售價|运费|運費|会员|會員|折價|每期|分期|送料|参考価格|希望小売|ポイント|배송|쿠폰|적립|정가|소비자가",
)
_PER = r"\W{0,2}(?:/|per |pro |par |al |por |a )\s?"
OTHER_AFTER = re.compile(
    rf"{_PER}(?:mo|mth|week|wk|year|yr|day|mes|mês|měs|maand|mån|mies|woche|jahr|ay\b|мес|月|월)"
    r"|\s?(?:off\b|shipping|delivery|postage|cashback|discount|coupon|gift|credit|month|rabatt|gespart|sparen|versand"
    r"|mtl|de (?:réduction|remise|descuento|envío)|di (?:sconto|spedizione)|(?:for|with) (?:\w+ )?member|member"
    r"|orders?\b|purchase|minimum|mindest|bestellwert|d.achat|or more|and (?:over|up|above)|down\b|deposit|used\b"
    r"|(?:each )?(?:when you|if you|for [0-9]+ ?(?:\+|or more|months))|im monat|monatlich|leas(?:e|ing)|gebraucht"
    r"|x ?\d|以上|이상|할인|적립)"
)
PER_MEASURE = re.compile(rf"{_PER}(?:[0-9]|(?:k?g|m?l|lit\w+|m|oz|ounce|fl|lb|sq|count|serving|meal|кг|л)\b|m[2²])")
BEFORE_TAX = _any_of(
    r"(?:e(?:x|ks)(?:[ck]?l)?|zzgl|ohne|bez|brez|sin|sem|senza|f[aă]r[aă]|utan|uden|без)\.? (?:\d+ ?% )?"
    r"(?:vat|tax|gst|btw|moms|mva|mwst|ust|dph|ddv|pdv|iva|tva|ндс|пдв|ддс)|ht\b|hors tax|netto|iva esclusa",
    "税抜|税別|未稅",
)
NOW = _any_of(
    r"now|sale|special|promo|oferta|our price|jetzt|nur|maintenant|ahora|ora|agora|por|nu\b|teraz", "特[价價]|現價|现价"
)
PRICE = _any_of(
    r"pri[xj]|precio|prezzo|pre[cç]o|pre[tț]\b|pris\b|ci?j?ena|hinta|kaina|ár\b|fiyat|harga|giá\b|цена|ціна|τιμή",
    "pric(?:e|ing)|preis|[价價価]|판매가|가격|מחיר|سعر|قیمت|ราคา",
)
RELATED = _any_of(
    r"(?:related|similar|recommended|sponsored) (?:prod|item|for)|(?:may|might) (?:also )?like|customers (?:who|also)"
    r"|bought together|recently viewed|ähnliche|kunden (?:kauften|die)|produits similaires|vous aimerez"
    r"|(?:productos|produtos) (?:relacionados|similares)|prodotti (?:correlati|simili)|podobn|похожие",
    "相关商品|相關商品|推薦|推荐|関連商品|おすすめ",
)

# The entries of a list follow these.
SORTING = _any_of(
    r"sort by|sortier(?:en|ung)|trier par|ordenar|ordina per|sorte(?:er|ren) op|sortuj|sortowanie|(?:se)?řadit"
    r"|sorter[ae]? e[ft]ter|сортиров|сортув|sırala|sắp xếp",
    "並び[替順]|並べ替え|排序|정렬",
)

# A line with one of these is not about whether the product can be ordered now.
ASIDE = _any_of(
    r"pick.?up|collect|in.stores?\b|chat|if\b|when (?:this|it)|abhol|filiale|magasin|tienda|negozio"
    r"|image|bild\b|video|wenn|sobald|quand|cuando|wanneer|description|beschreibung|value"
    r"|quando|lorsqu|dès qu|zodra|jeśli|gdy|kiedy|až bude|när\b|når\b|când|когда|коли\b",
    "門市|店舗",
)


def is_bare(line: str) -> bool:
    """Whether a line says "sold out", and nothing else."""
    return bool(_SOLD_OUT.fullmatch(line.strip(" .!")))


def stock(text: str) -> str:
    """The availability that a phrase states, if any."""
    text = text.lower()
    if _SOLD_OUT.search(text):
        return OUT_OF_STOCK
    if _AVAILABLE.search(text):
        return IN_STOCK
    return ""
