"""Currencies and units by the ways to write them, with their sizes."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import product

Unit = dict[str, Decimal]
"""Its size in each dimension that it may stand for: "pound" is money and a mass."""

_CURRENCIES = {
    "usd": "$ us$ dollar dólar dólares 美元 ドル",
    "cad": "$ c$ ca$ dollar",
    "aud": "$ a$ au$ dollar",
    "mxn": "mx$ peso",
    "brl": "r$ reais",
    "eur": "€ euro 欧元 ユーロ евро",
    "gbp": "£ pound 英镑",
    "jpy": "¥ yen 円 日元",
    "cny": "¥ yuan rmb 元",
    "inr": "₹ rupee rs",
    "krw": "₩ won 원",
    "rub": "₽ rouble ruble руб рублей",
    "chf": "franc franken",
    "try": "₺ lira",
    "pln": "zł złoty",
    "ils": "₪ shekel",
    "thb": "฿ baht บาท",
    "uah": "₴ hryvnia",
    "vnd": "₫ dong",
    "php": "₱ peso",
    "ngn": "₦ naira",
    **dict.fromkeys(("aed", "sar", "czk", "huf", "zar", "idr", "myr", "egp", "pkr"), ""),
    **dict.fromkeys(("sek", "nok", "dkk"), "kr krona kronor krone kroner"),
    "nzd": "$ nz$ dollar",
    "sgd": "$ s$ sg$ dollar",
    "hkd": "$ hk$ dollar",
    "twd": "nt$",
}
_MEASURES = {
    "length": "mm millimetre millimeter=.001, cm centimetre centimeter 厘米=.01, m metre meter "
    "mètre metro 米=1, km kilometre kilometer kilomètre kilómetro 公里 км=1000, inch inches=.0254, "
    "ft foot feet=.3048, yd yard=.9144, mi mile=1609.344",
    "mass": "mcg µg μg microgram=1e-6, mg milligram=.001, g gram gramm gramme=1, kg kilo kilogram "
    "kilogramm 公斤 кг=1000, tonne=1e6, oz ounce=28.349523125, lb pound=453.59237",
    "volume": "ml millilitre milliliter=.001, l litre liter=1, gal gallon=3.785411784",
    "time": "ms millisecond=.001, s sec second=1, min minute=60, h hr hour=3600, day=86400, "
    "week=604800",
    "calendar": "month=1, yr year=12",
    "length/time": "kph kmh=.2777777777777777777777777778, mph=.44704",
    "data": "byte=1, kb kilobyte=1e3, mb megabyte=1e6, gb gigabyte=1e9, tb terabyte=1e12",
    "energy": "j joule=1, kj=1000, kcal=4184, wh=3600, kwh=3.6e6, mwh=3.6e9",
    "power": "w watt=1, kw kilowatt=1000",
    "celsius": "°c ℃ celsius ° degree=1",
    "fahrenheit": "°f ℉ fahrenheit ° degree=1",
    "share": "%=.01, ‰=.001",
    "usd": "cent ¢=.01",
    "eur": "cent=.01",
}


def _by_name() -> dict[str, Unit]:
    units: dict[str, Unit] = {}
    currencies = ((code, f"{code} {names}=1") for code, names in _CURRENCIES.items())
    for dimension, table in (*currencies, *_MEASURES.items()):
        for names, size in (entry.split("=") for entry in table.split(", ")):
            for name in names.split():
                units.setdefault(name, {})[dimension] = Decimal(size)
    return units


_PERCENT = ("percent", "percents", "percentage", "pct", "prozent", "٪")
_UNITS = _by_name()
CURRENCY_CODES = tuple(code for code in _CURRENCIES if code != "try")  # "try 5" is English
CURRENCY_SIGNS = "€£¥₹₩₽₺₪฿₴₫₱₦"


@lru_cache(maxsize=4096)
def unit_named(words: str) -> str:
    """The unit's name, or "": "kilometer/hour" for "kilometers per hour", "m²" for "square m"."""
    words = words.lower()
    if per := re.fullmatch(r"(.+?)(?:/| per )(.+)", words):
        above, below = unit_named(per[1]), unit_named(per[2])
        return f"{above}/{below}" if above and below else above
    if square := re.fullmatch(r"(?:square|sq) (.+)|(.+?)(?:²|\^?2)", words):
        side = unit_named(square[1] or square[2])
        return side and f"{side}²"
    words = "%" if words in _PERCENT else words
    # In Chinese and Japanese, more text follows the unit without a space.
    ways = (words, words[:2], words[:1]) if words >= "\u3040" else (words, words.removesuffix("s"))
    return next((way for way in ways if way in _UNITS), "")


@lru_cache(maxsize=4096)
def conversion(given: str, wanted: str) -> Decimal | None:
    """How many of `wanted` make one of `given`, or None. Hours a week will do for hours."""
    sizes, offered = _sizes(wanted), _sizes(given) | _sizes(given.partition("/")[0])
    return next((size / sizes[kind] for kind, size in offered.items() if kind in sizes), None)


def _sizes(unit: str) -> Unit:
    above, _, below = unit.partition("/")
    if below:
        pairs = product(_sizes(above).items(), _sizes(below).items())
        return {f"{kind}/{per}": size / each for (kind, size), (per, each) in pairs}
    if unit.endswith("²"):
        return {f"{kind}²": size**2 for kind, size in _sizes(unit[:-1]).items()}
    return _UNITS[unit] if unit else {"share": Decimal(1)}


def is_money(unit: str) -> bool:
    return not _CURRENCIES.keys().isdisjoint(_UNITS.get(unit, ()))
