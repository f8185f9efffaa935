"""Writes models/shipped/word-vectors.npz, with which training extends its lexicon to words it has not seen.

    pip install torch transformers wordfreq
    python training/events/word_vectors.py

The commonest words of some languages are embedded once by a multilingual model (Apache-2.0) and reduced
to their principal components. Only training reads the vectors; scoring uses one weight for each term.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from transformers import AutoModel, AutoTokenizer
from wordfreq import top_n_list

from groundswell.formats.arrays import pack
from groundswell.models.text import hash_strings, stem, stop_words
from groundswell.models.text.vocabulary import plain

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WORDS = {"en": 28_000, "fr": 8_000, "es": 7_000, "pt": 6_000, "de": 5_000, "it": 3_000}
DIMENSIONS, BATCH = 64, 256
TARGET = Path(__file__).parents[2] / "models" / "shipped" / "word-vectors.npz"


def vocabulary() -> dict[int, str]:
    """Each term's commonest word."""
    words: dict[int, str] = {}
    for language, count in WORDS.items():
        dropped = set(stop_words(language).to_pylist())
        listed = [
            word
            for word in top_n_list(language, count)
            if word.isalpha() and word[1:] and word not in dropped
        ]
        for term, word in zip(
            hash_strings(stem(plain(pa.array(listed)), language)).tolist(), listed, strict=True
        ):
            words.setdefault(term, word)
    return words


@torch.inference_mode()
def embed(words: list[str]) -> np.ndarray:
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    order = np.argsort([len(ids) for ids in tokenizer(words)["input_ids"]], kind="stable")
    vectors = np.empty((len(words), model.config.hidden_size), np.float32)
    for rows in np.array_split(order, len(words) // BATCH):
        batch = tokenizer([words[row] for row in rows], padding=True, return_tensors="pt")
        mask = batch["attention_mask"][..., None]
        vectors[rows] = ((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    terms, words = zip(*sorted(vocabulary().items()), strict=True)
    vectors = embed(list(words))
    vectors -= vectors.mean(axis=0)
    reduced = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, : -DIMENSIONS - 1 : -1]
    rounded = np.round(reduced * 127 / np.abs(reduced).max()).astype(np.int8)
    TARGET.write_bytes(pack({"terms": np.array(terms), "vectors": rounded}, "word vectors", 1, compress=True))


if __name__ == "__main__":
    main()
