"""What each language's words mean to the job: folding, stop words and stems."""

import functools

import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

_GRAMMAR_LISTS = {
    "da": "DANISH", "de": "GERMAN", "en": "EN_PLUS", "es": "SPANISH", "fr": "FRENCH", "it": "ITALIAN",
    "nl": "DUTCH", "no": "NORWEGIAN", "pt": "PORTUGUESE", "ru": "RUSSIAN", "sv": "SWEDISH",
}  # fmt: skip
_PLATFORM_WORDS = ("rt", "mt", "via", "amp", "http", "https", "htt", "www")
_PRONOUNS = {
    "de": "ich mich mir mein meine du dich dir dein deine",
    "en": "i im ive me my mine myself you u ur your youre yourself ya",
    "es": "yo me mi mis conmigo te ti tu tus contigo",
    "fr": "je j me moi mon ma mes tu te toi ton ta tes",
    "it": "io mi me mio mia tu ti te tuo tua",
    "nl": "ik me mij mijn je jij jou jouw",
    "pt": "eu me mim meu minha voce vc te teu tua",
}


def fold(word: str) -> str:
    """One spelling for all cases and Unicode forms of a word."""
    return str(fold_all(pa.array([word]))[0].as_py())


def fold_all(words: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_normalize(words, "NFKC"))


def plain(words: pa.Array) -> pa.Array:
    """Folded, and without the accents of Latin letters, which people often leave out."""
    apart = pc.utf8_normalize(fold_all(words), "NFD")
    return pc.utf8_normalize(pc.replace_substring_regex(apart, r"([a-z])\p{Mn}+", r"\1"), "NFC")


@functools.cache
def stop_words(language: str) -> pa.Array:
    """Words of grammar, which are dropped."""
    from bm25s import stopwords

    name = _GRAMMAR_LISTS.get(language)
    words = plain(pa.array(getattr(stopwords, f"STOPWORDS_{name}"))) if name else common_words(language)
    return pa.concat_arrays([words, pa.array(_PLATFORM_WORDS)])


@functools.cache
def common_words(language: str) -> pa.Array:
    """A broad list. It holds words that can matter ("fire", "general"), so these only weigh less."""
    from stop_words import safe_get_stop_words

    return plain(pa.array(safe_get_stop_words("nb" if language == "no" else language), pa.string()))


def pronouns(language: str) -> pa.Array:
    """First and second person singular, the signature of chatter."""
    return pa.array(_PRONOUNS.get(language, "").split(), pa.string())


def stem(words: pa.Array, language: str) -> pa.Array:
    """Snowball stems, or the words themselves in a language that has no stemmer."""
    try:
        stemmer = Stemmer.Stemmer(language, 0)  # no cache: the words are all distinct
    except KeyError:
        return words
    distinct = words.dictionary_encode()
    return pa.array(stemmer.stemWords(distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)
