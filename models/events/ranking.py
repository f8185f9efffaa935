"""Each hour's order of candidates."""

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.formats.schema import hour_starts
from groundswell.models.stage import Outputs, Stateless, Tables, runs

TOP_K = 20


class Ranking(Stateless):
    """Takes "scored" candidates of all languages; yields "candidates" and "events".

    Events come before what is held back. Among them, probability alone would put yesterday's certain
    story, with one new post, above this hour's news; so the order is by `score`, the number of the hour's
    posts that are expected to be about an event.
    """

    def __init__(self, top: int = TOP_K) -> None:
        self._top = top

    def advance(self, tables: Tables) -> Outputs:
        scored = tables["scored"]
        scored = scored.append_column(
            "score", pa.array(scored["probability"].to_numpy() * scored["growth"].to_numpy())
        )
        ranked = scored.sort_by(
            [
                ("hour", "ascending"),
                ("is_event", "descending"),
                ("score", "descending"),
                ("cluster_id_then", "ascending"),
            ]
        )
        hours = ranked["hour"].to_numpy()
        languages = ranked["language"].combine_chunks().dictionary_encode().indices.to_numpy()
        by_language = np.lexsort((languages, hours))
        language_ranks = np.empty(len(ranked), np.int64)
        language_ranks[by_language] = _ranks(hours[by_language], languages[by_language])
        ranked = (
            ranked.set_column(ranked.schema.get_field_index("hour"), "hour", hour_starts(hours))
            .append_column("rank", pa.array(_ranks(hours)))
            .append_column("language_rank", pa.array(language_ranks))
        )
        yield "candidates", ranked
        yield "events", ranked.filter(np.asarray(ranked["is_event"]) & (language_ranks <= self._top))


def _ranks(*groups: Array) -> Array:
    bounds = runs(*groups)
    return np.asarray(np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds)) + 1)
