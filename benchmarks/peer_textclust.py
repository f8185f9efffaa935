"""Clusters posts with river's TextClust, and prints its posts per second without imports and reading.

python benchmarks/peer_textclust.py POSTS.parquet
"""

import sys
import time

import pandas as pd
from river.cluster import TextClust
from river.feature_extraction import BagOfWords
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

if __name__ == "__main__":
    texts = pd.read_parquet(sys.argv[1]).text
    began = time.perf_counter()
    words, clusters = BagOfWords(stop_words=ENGLISH_STOP_WORDS), TextClust(real_time_fading=False)
    for text in texts:
        clusters.learn_one(words.transform_one(text))
    print(round(len(texts) / (time.perf_counter() - began)))
