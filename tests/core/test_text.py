import numpy as np
import pyarrow as pa
import pytest

from groundswell.models.bags import ENTRY
from groundswell.models.intake import Intake, prepare
from groundswell.models.text import fold, hash_strings, language, split_words, tokenise
from groundswell.models.text.marks import KIND_MASK, OPENING
from groundswell.models.text.traits import TRAITS
from support import advance, post, table


def words(text):
    found = split_words(pa.array([text]))
    return found.vocabulary.take(found.codes).to_pylist()


def tokens(text, language="en", **fields):
    return tokenise(table([post(1, 0, text, language=language, **fields)])).to_pylist()[0]


def terms(text, language="en"):
    return np.frombuffer(tokens(text, language)["terms"], ENTRY)["key"].tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("L'eau monte! #Paris", ["L", "eau", "monte", "!", "#Paris"]),
        ("see https://t.co/a?b=#c now", ["see", "://", "now"]),
        ("#one#two @three a@b.c C# #", ["#one", "#two", "@three", "a", "b", "c", "C"]),
        ("東京都で地震 ニュースです", ["東京", "京都", "地震", "ニュース"]),
        ("＃地震なう", ["＃地震なう"]),
        ("น้ำท่วม", ["น้ำ", "ำท่", "ท่ว", "วม"]),
        ("भूकंप आया", ["भूकंप", "आया"]),
        ("❤️ok😀", ["*", "ok", "*"]),
        ("", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_hashes_never_change():
    """Stored models and ids depend on them. The reference is FNV-1a and the finaliser, in plain Python."""
    value = 0xCBF29CE484222325
    for byte in "séisme".encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15 % 2**64
    assert int(hash_strings(pa.array(["séisme"]))[0]) % 2**64 == value ^ value >> 29


def test_case_accents_and_endings_give_one_term():
    assert terms("The FLOODS") == terms("flooding") == terms("#flood") != terms("food")
    assert terms("les éclipses", "fr") == terms("l'Eclipse", "fr")
    assert fold("ＣＡＦE\u0301") == "café"


def test_weights():
    found = tokens("RT @cnn: the fire at #LakeTahoe, says @calfire; Tahoe")
    weights = np.frombuffer(found["terms"], ENTRY)["weight"].tolist()
    assert dict(zip(found["spellings"], weights, strict=True)) == {
        "fire": 0.5, "#LakeTahoe": 1.5, "Lake": 0.75, "Tahoe": 1.0, "says": 0.5, "@calfire": 0.5,
    }  # fmt: skip


def test_numbers_are_not_hashtags():
    assert tokens("we are #1 at #SB45 #sb45")["hashtags"] == ["SB45", "sb45"]


@pytest.mark.parametrize(
    ("text", "fields", "marks"),
    [
        ("RT @a: news", {}, (True, False, False)),
        ("@a hello", {}, (False, True, False)),
        ("@a meet @b", {}, (False, True, True)),
        ("a talk by @a", {}, (False, False, True)),
        ("plain", {"is_repost": True, "is_reply": True}, (True, True, False)),
        ("@a wins gold", {"is_reply": False}, (False, False, True)),
    ],
)
def test_social_marks_come_from_the_record_else_the_text(text, fields, marks):
    found = tokens(text, **fields)
    assert (found["is_repost"], found["is_reply"], found["has_mention"]) == marks


def test_traits():
    traits = dict(zip(TRAITS, tokens("I saw 2 BIG Whales! http://x.y #wow")["traits"], strict=True))
    assert {name: round(value, 2) for name, value in traits.items() if value} == {
        "posts": 1, "hashtag": 1, "link": 1, "personal": 1, "exclamation": 1, "number": 1,
        "length": 5, "hashtags": 1, "capitalised": 0.2, "shouted": 0.2, "grammar": 0.2, "numerals": 0.2,
    }  # fmt: skip


def test_a_post_is_tokenised_the_same_in_any_company():
    posts = [post(1, 0, "ends with RT", language="en"), post(2, 0, "@a bonjour", language="en")]
    posts += [post(3, 0, "", language="fr"), post(4, 0, "#A #b", language="en")]
    assert tokenise(table(posts)).to_pylist() == [tokenise(table([one])).to_pylist()[0] for one in posts]


FRENCH = "Le gouvernement a annoncé ce matin de nouvelles mesures pour les habitants de la région"
ENGLISH = "The government announced new measures for the people of the region this morning"


def languages(texts, **fields):
    posts = [post(f"{at:04}", 0, text, **fields) for at, text in enumerate(texts)]
    return advance(Intake(), posts=prepare(table(posts)))["posts"].sort_by("id")["language"].to_pylist()


def test_doubtful_posts_and_stray_guesses_join_the_main_language():
    stray = "Dit is een bericht in het Nederlands over het weer van vandaag"
    assert set(languages([FRENCH] * 20 + ["mdr", "#Paris", "\x00\ufffe", stray])) == {"fr"}


def test_a_multilingual_stream_keeps_its_languages():
    found = languages(
        [ENGLISH] * 20 + [FRENCH] * 5 + ["今日は東京で大きな地震がありました", "ok", "je ne le"]
    )
    assert found == ["en"] * 20 + ["fr"] * 5 + ["ja", "en", "fr"]


def test_only_a_sample_is_read_until_it_shows_a_second_language(monkeypatch):
    read, guess = [], language._guess
    monkeypatch.setattr(language, "_guess", lambda text: read.append(text) or guess(text))
    english, french = ([f"{text} {at}" for at in range(2000)] for text in (ENGLISH, FRENCH))
    assert set(languages(english)) == {"en"}
    assert 80 < len(read) < 200
    assert languages(english + french[:100]) == ["en"] * 2000 + ["fr"] * 100
    read.clear()
    languages([f"w{at * 7919:x} q{at:x}" for at in range(2000)])  # in no language
    assert len(read) < 200


def test_a_template_is_known_whatever_its_names_and_numbers():
    def opening(text):
        marks = np.frombuffer(tokens(text)["marks"], ENTRY)["key"]
        return marks[marks & KIND_MASK == OPENING].item()

    assert opening("@ann won 5km") == opening("@bob_2 WON 120km") == opening("@c won ٣٤km")
    assert opening("@ann won 5km") != opening("@ann won 5mi")


def test_a_text_of_one_letter_words_has_room():
    assert words("a b c " * 50) == ["a", "b", "c"] * 50


def test_a_given_language_stands():
    assert languages([ENGLISH], language="cy") == ["cy"]


def test_of_differing_copies_the_longest_stays():
    copies = [post(1, 0.1, "cut…"), post(1, 0.1, "the whole text"), post(1, 1.1, "another hour")]
    for order in (copies, copies[::-1]):
        kept = advance(Intake(), posts=prepare(table(order)))["posts"]
        assert kept["text"].to_pylist() == ["the whole text", "another hour"]
