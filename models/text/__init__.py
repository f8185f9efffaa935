"""From the text of posts to terms, marks and traits."""

from groundswell.models.text.tokens import tokenise
from groundswell.models.text.vocabulary import fold, stem, stop_words
from groundswell.models.text.words import Words, hash_strings, split_words

__all__ = ["Words", "fold", "hash_strings", "split_words", "stem", "stop_words", "tokenise"]
