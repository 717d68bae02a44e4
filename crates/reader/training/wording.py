"""Invents what a page says outside its zone: captions, names, places, dates and numbers."""

import gettext
import json
import string
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from numpy.random import Generator

import zones

T = TypeVar("T")

# The transcriber's classes from 1 on; 0 is the gap between them. An accent is a class of
# its own that follows its letter, so that all letters teach it. FOREIGN is any letter of
# another script.
FOREIGN = "#"
ALPHABET = (
    f" {string.digits}{string.ascii_letters}.,-/'():<{FOREIGN}ÆæØøŒœÞþĐđðßŁłĦħƏəı"
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u0309\u030a\u030b\u030c"
    "\u031b\u0323\u0327\u0328"
)
# Print does not tell these apart.
_TWINS = str.maketrans(
    "Ð\u0326’ΑΒΕΖΗΙΚΜΝΟΡΤΥΧοАВЕКМНОРСТХЈаеорсухј",
    "Đ\u0327'ABEZHIKMNOPTYXoABEKMHOPCTXJaeopcyxj",
)
_SCRIPTS = ["ααβγδεεηθιικλμνξοοπρστυφχψω", "аабвгдеежзиийклмнноопрстуфхцчшыюяј"]
_ACCENTED = {
    "a": "áàâäãåāăąæáäảạ",
    "c": "çćč",
    "d": "ďđð",
    "e": "éèêëēėęěəéəệễ",
    "g": "ğģġ",
    "h": "ħ",
    "i": "íìîïīįıíī",
    "k": "ķ",
    "l": "łļľ",
    "n": "ñńňņñ",
    "o": "óòôöõøőœöóơ",
    "r": "ř",
    "s": "šśşșß",
    "t": "ťțþ",
    "u": "úùûüūůűųüư",
    "y": "ýÿ",
    "z": "žźż",
}
_MONTHS = (
    "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC",
    "JAN FÉV MARS AVR MAI JUIN JUIL AOÛT SEPT OCT NOV DÉC",
    "ENE FEB MAR ABR MAY JUN JUL AGO SET OUT NOV DIC",
)
_CAPTIONS = (
    "Place of birth|Lieu de naissance|Lugar de nacimiento|Geburtsort|Luogo di nascita",
    "Place of birth|Lieu de naissance|Local de nascimento|Birth place|Geboorteplaats",
    "Date of birth|Date de naissance|Fecha de nacimiento|Geburtsdatum|Data di nascita",
    "Date of issue|Date de délivrance|Fecha de expedición|Ausstellungsdatum",
    "Date of expiry|Date d'expiration|Fecha de caducidad|Gültig bis",
    "Place of issue|Lieu de délivrance|Place of origin|Lieu d'origine|Residence|Domicile",
    "Surname|Nom|Apellidos|Name|Name at birth",
    "Given names|Prénoms|Nombre|Vornamen",
    "Nationality|Nationalité|Nacionalidad|Sex|Sexe|Height|Taille",
    "Authority|Autorité|Autoridad|Holder's signature|Signature du titulaire",
    "Passport No.|Personal No.|Type|Code|Country code|Passeport",
)
_LANGUAGES = "az cs da de es et fi fr hr hu is it lt lv nl pl pt ro sk sl sq sv tr"
_CLASSES = "AM A1 A2 A B1 B BE C1 C1E C CE D1 D1E D DE T L M f k q"
NUMERALS = ["1", "2", "3", "4a", "4b", "4c", "4d", "5", "7", "8", "9"]


def pick(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def classes(text: str) -> list[int]:
    """The transcriber's classes for `text`."""
    labels = []
    for character in text:
        parts = unicodedata.normalize("NFD", character).translate(_TWINS)
        known = all(part in ALPHABET for part in parts)
        labels += [ALPHABET.index(part) + 1 for part in (parts if known else FOREIGN)]
    return labels


@cache
def _place_words() -> list[str]:
    """The words in the names of provinces and countries, for spelling as languages have it."""

    def listed(standard: str) -> list[str]:
        listing = Path(f"/usr/share/iso-codes/json/iso_{standard}.json").read_bytes()
        return [entry["name"] for entry in json.loads(listing)[standard]]

    names, countries = listed("3166-2"), listed("3166-1")
    for language in _LANGUAGES.split():
        translation = gettext.translation("iso_3166-1", "/usr/share/locale", [language])
        names += map(translation.gettext, countries)
    words = {word.lower() for name in names for word in name.split() if word.isalpha()}
    foreign = ALPHABET.index(FOREIGN) + 1
    return sorted(word for word in words if foreign not in classes(word + word.upper()))


def _word(rng: Generator) -> str:
    if rng.random() < 0.55:
        return pick(rng, _place_words())
    rate = pick(rng, [0, 0, 0.15, 0.35])
    return "".join(
        pick(rng, _ACCENTED.get(letter, letter)) if rng.random() < rate else letter
        for letter in zones.word(rng).lower()
    )


def _foreign_word(rng: Generator) -> str:
    return zones.draw(rng, pick(rng, _SCRIPTS), int(rng.integers(3, 11)))


def name(rng: Generator) -> str:
    """Of a person or a place."""
    word = _foreign_word if rng.random() < 0.07 else _word
    text = word(rng).capitalize()
    for _ in range(pick(rng, [0, 0, 0, 1, 1, 2])):
        joint = pick(
            rng, [" "] * 8 + ["-", "-", ", ", ", ", "/", " / ", ". ", "'", ": "]
        )
        more = word(rng).capitalize()[: pick(rng, [1, 3, 20, 20, 20, 20, 20])]
        text += f" ({more})" if rng.random() < 0.04 else joint + more
    if rng.random() < 0.04:
        text += f" {rng.integers(30)}"
    if rng.random() < 0.03:
        initials = zones.draw(rng, string.ascii_uppercase, int(rng.integers(1, 4)))
        text += " " + pick(rng, [" ", ".", ". "]).join(initials)
    if rng.random() < 0.04:
        text = f"{_word(rng)[:3]} {text}"
    if rng.random() < 0.28:
        return text
    return (text.replace("i", "İ") if rng.random() < 0.04 else text).upper()


def date(rng: Generator) -> str:
    day, month = f"{rng.integers(1, 32):02}", int(rng.integers(12))
    year = str(
        rng.integers(1930, 2000) if rng.random() < 0.3 else rng.integers(2000, 2050)
    )
    if rng.random() < 0.62:
        parts = [day, f"{month + 1:02}", year[2:] if rng.random() < 0.2 else year]
        joint = pick(rng, "....  -/")
        text = joint.join(parts[::-1] if rng.random() < 0.12 else parts)
        return text + "." * (joint == "." and rng.random() < 0.15)
    named = pick(rng, _MONTHS[:1] * 4 + _MONTHS).split()[month]
    if rng.random() < 0.6:
        local = pick(rng, [_word(rng)[:3].upper(), pick(rng, _MONTHS).split()[month]])
        pair = [local, named] if rng.random() < 0.8 else [named, local]
        pair += [pick(rng, _MONTHS).split()[month]] * (rng.random() < 0.1)
        named = pick(rng, ["/", "/", "/", " / ", " /"]).join(pair)
    if rng.random() < 0.15:
        day = day.lstrip("0")
    if rng.random() < 0.2:
        named = named.title()
    return f"{day} {named} {year[2:] if rng.random() < 0.45 else year}"


def value(rng: Generator) -> str:
    kind = rng.random()
    if kind < 0.53:
        return name(rng)
    if kind < 0.77:
        return date(rng)
    if kind < 0.8:
        return f"{date(rng)} {name(rng)}"
    if kind < 0.92:
        length = int(rng.integers(6, 17))
        mixed = zones.draw(rng, zones.ALPHABET[:-1] + "IJ1O0", length)
        serial = mixed if rng.random() < 0.3 else zones.serial(rng, length)
        return serial + pick(rng, [""] * 4 + [c + zones.serial(rng, 2) for c in " -/"])
    if kind < 0.95:
        held = [c for c in _CLASSES.split() if rng.random() < 0.2] or ["B"]
        return pick(rng, ["/", "/", "-", " ", ", ", " / "]).join(held)
    if kind < 0.96:
        return zones.name(rng, 20)
    return pick(rng, ["M", "F", "P", "M/M", "K/F", f"{rng.integers(150, 200)} cm"])


def numeral(rng: Generator) -> str:
    """The number of a field, as on a European driving licence."""
    return pick(rng, NUMERALS) + pick(rng, [".", ".", ".", ""])


def caption(rng: Generator) -> str:
    known = pick(rng, _CAPTIONS).split("|")
    word = _foreign_word if rng.random() < 0.15 else _word
    local = " ".join(word(rng) for _ in range(rng.integers(1, 3))).capitalize()
    parts = [local, known[0], pick(rng, known[1:])]
    kept = [part for part in parts if rng.random() < 0.6] or known[:1]
    text = pick(rng, ["/", " / ", "/ "]).join(kept)
    number = rng.integers(1, 13)
    text = pick(rng, [text] * 4 + [f"{number}. {text}", f"{text} ({number})"])
    return text.upper() if rng.random() < 0.25 else text
