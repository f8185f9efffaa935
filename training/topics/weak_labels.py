"""Writes weak labels for the food topic: the verdicts of a small transformer tuned on the read labels.

    pip install torch transformers
    python training/topics/weak_labels.py ../shared/data

The transformer is far too slow for a stream, but it knows words and senses that 3,300 labels cannot
teach. It labels the unread posts, and single words, for the shipped model to learn from.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from corpus import HERE, KEYWORD_TWEETS, TITLES, cleaned, training_posts
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EPOCHS, BATCH = 4, 32
RELEVANT_FROM = 1.0  # log odds
SENTENCES = (
    "I really want some {} right now",
    "this {} is so good lol",
    "at {} with my friends",
    "why do people like {}",
)


class Teacher(torch.nn.Module):
    """Scores every token and takes a soft maximum, since one word can make a post relevant."""

    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.encoder = AutoModel.from_pretrained(MODEL)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, 1)

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        batch = self.tokenizer(list(texts), truncation=True, max_length=48, padding=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16):
            states = self.encoder(**batch).last_hidden_state
        scores = self.head(states.float())[..., 0].masked_fill(batch["attention_mask"] == 0, -1e4)
        return scores.logsumexp(1) - 4

    def fit(self, read: pd.DataFrame, plain: pd.DataFrame) -> None:
        """Each epoch has all the read posts, and a fresh sample of plainly irrelevant ones."""
        self.encoder.embeddings.requires_grad_(False)
        groups = [(self.encoder.encoder, 6e-5), (self.head, 1e-3)]
        optimiser = torch.optim.AdamW([{"params": part.parameters(), "lr": rate} for part, rate in groups])
        steps = EPOCHS * (len(read) * 3 // 2 // BATCH + 1)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda at: min((at + 1) / 40, 1 - at / steps))
        random = np.random.default_rng(0)
        self.train()
        for _ in range(EPOCHS):
            posts = pd.concat([read, plain.sample(len(read) // 2, random_state=random).assign(food=0.0)])
            posts = posts.iloc[np.argsort(posts["text"].str.len() + 25 * random.random(len(posts)))]
            for start in random.permutation(np.arange(0, len(posts), BATCH)):
                batch = posts.iloc[start : start + BATCH]
                targets = torch.tensor(batch["food"].tolist())
                optimiser.zero_grad()
                torch.nn.functional.binary_cross_entropy_with_logits(self(batch["text"]), targets).backward()
                optimiser.step()
                schedule.step()
        self.eval().encoder.bfloat16()

    @torch.inference_mode()
    def log_odds(self, texts: pd.Series) -> np.ndarray:
        scores = np.zeros(len(texts))
        order = np.argsort([len(ids) for ids in self.tokenizer(texts.tolist())["input_ids"]])
        for rows in np.array_split(order, len(texts) // 64 + 1):
            scores[rows] = self(texts.iloc[rows]).numpy()
        return scores


def food_words(teacher: Teacher, texts: pd.Series) -> pd.Series:
    """Words that make a post relevant both alone and in some neutral sentences."""
    uses = texts.str.lower().str.findall(r"[a-z]{3,16}").explode().value_counts()
    pieces = {word for word in teacher.tokenizer.vocab if word.isalpha() and word.isascii() and len(word) > 2}
    words = pd.Series(sorted(set(uses.index[uses >= 2]) | pieces))
    alone = teacher.log_odds(words)
    words, alone = words[alone > -3], alone[alone > -3]
    in_sentences = np.mean([teacher.log_odds(words.map(sentence.format)) for sentence in SENTENCES], axis=0)
    is_whole = words.str.len() < 16  # longer ones were cut
    return words[is_whole & ((alone + in_sentences) / 2 > 2 * RELEVANT_FROM)]


def main(data: Path) -> None:
    torch.manual_seed(0)
    posts = training_posts(data).query("source != @STREAM")
    posts["text"] = posts["text"].map(cleaned).str.replace("#", "")
    read, unread = posts[posts["food"].notna()], posts[posts["food"].isna()]

    # Plainly irrelevant: no word that is in three read posts, mostly relevant ones.
    words = read.assign(word=read["text"].str.lower().str.findall(r"[a-z]+").map(set)).explode("word")
    shares = words.groupby("word")["food"].agg(["mean", "size"]).query("mean > 0.6 and size >= 3")
    cues = set(shares.index)
    plain = unread[~unread["source"].isin([TITLES, KEYWORD_TWEETS])]
    plain = plain[plain["text"].str.lower().str.findall(r"[a-z]+").map(cues.isdisjoint)]

    teacher = Teacher()
    teacher.fit(read, plain)
    titles = pd.read_parquet(data / f"{TITLES}.parquet")["text"]
    food_words(teacher, pd.concat([posts["text"], titles])).to_csv(
        HERE / "food_weak_words.txt", index=False, header=False
    )
    relevant = unread[teacher.log_odds(unread["text"]) > RELEVANT_FROM]
    relevant[["source", "id"]].to_parquet(
        HERE / "food_weak_positives.parquet", index=False, compression="zstd"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
