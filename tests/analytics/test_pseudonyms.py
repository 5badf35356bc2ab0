import re

import polars as pl
import pytest

from comity.analytics.preparing.pseudonyms import hide_names
from comity.text.personal import Pseudonyms

KEY = Pseudonyms()


def hidden(author, text):
    empty = dict.fromkeys(("recipient", "display_name", "handle", "community", "region"))
    row = {"author": author, "text": text} | empty
    return hide_names(pl.DataFrame([row], dict.fromkeys(row, pl.String)), [], KEY)["text"][0]


@pytest.mark.parametrize(
    ("author", "text"),
    [
        ("Marko", "Rekao sam {Marku} da je {Markova} sestra otišla sa {markom}"),
        ("Milica", "Ovo je {Miličin} komentar, pitaj {Милицу}"),
        ("Milos Petrovic", "Ne verujem {Milošu} {Petroviću}"),
        ("Petar", "Zovi {Petra}"),
        ("Ana", "Javi {ani} da sam stigao kući"),
        ("Наталья", "Я говорил с {Натальей} и {Наталье}"),
        ("Marek", "Powiedz {Markowi}"),
        ("Anna", "Das ist {Annas} Buch"),
        ("राहुल", "{राहुलला} सांग, {राहुलच्या} घरी"),
        ("রাহুল", "{রাহুলকে} বলো"),
        ("ராமன்", "{ராமனுக்கு} சொல்"),
        ("രാമൻ", "{രാമന്റെ} വീട്"),
        ("أحمد", "قلت {لأحمد}"),
        ("Tim", "I had no time for {Tims} timetable at the time"),
        ("राज", "राजनीति पर {राजने} कहा"),
    ],
)
def test_inflected_names_get_their_owners_pseudonym(author, text):
    assert hidden(author, re.sub("[{}]", "", text)) == re.sub("{.*?}", KEY(author), text)
