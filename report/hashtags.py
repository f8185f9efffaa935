"""The page's hashtags: their verdicts, daily histograms and spectra."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.models.hashtags.days import ALL_POSTS, DAY_COUNTS, add_counts, count_days, to_day
from groundswell.models.hashtags.features import spectrum
from groundswell.models.hashtags.histograms import Histograms
from groundswell.models.hashtags.reading import latest
from groundswell.models.hashtags.stage import STORED
from groundswell.models.hashtags.verdicts import VERDICTS
from groundswell.models.result import Result
from groundswell.models.text.vocabulary import plain
from groundswell.report.scan import Json, batches

MAX_EVENT_TAGS, MAX_OTHER_TAGS = 600, 100


def hashtag_digest(result: Result, words: str = "") -> Json:
    """The biggest tags that hold every word. Days count from 1970 in the zone that the run used."""
    table = STORED.empty_table()
    for batch in result.stored.tables("hashtags", STORED.names):
        table = latest(pa.concat_tables([table, batch]))
    for word in plain(pa.array(words.replace("#", " ").split(), pa.string())).to_pylist():
        table = table.filter(pc.match_substring(plain(table["hashtag"]), word))
    is_event = pc.field("kind") != "none"
    events, others = table.filter(is_event), table.filter(~is_event)
    shown = pa.concat_tables([events[:MAX_EVENT_TAGS], others[:MAX_OTHER_TAGS]])
    digest: Json = {
        "total": len(table),
        "events": len(events),
        "tags": shown.select(VERDICTS.names).to_pylist(),
    }
    if not len(shown):
        return digest

    digest |= {"zone": shown["time_zone"][0].as_py(), "as_of": shown["as_of"][0].as_py()}
    counts = _count(result, shown["hashtag"].combine_chunks(), digest["zone"])
    counts = counts.filter(pc.field("day") <= to_day(digest["as_of"]))
    if not len(counts):
        return digest
    histograms = Histograms.from_counts(counts)
    digest |= {"first_day": histograms.first_day, "days": len(histograms.volume)}
    counted = set(histograms.hashtags.to_pylist())  # not those whose posts are no longer kept
    for tag in digest["tags"]:
        if tag["hashtag"] in counted:
            days = histograms[tag["hashtag"]]
            bins, magnitudes = np.flatnonzero(days), spectrum(days, histograms.volume)[1]
            percents = np.rint(100 * magnitudes).astype(int)
            tag |= {"bins": bins.tolist(), "counts": days[bins].tolist(), "spectrum": percents.tolist()}
    return digest


def _count(result: Result, hashtags: pa.Array, zone: str) -> pa.Table:
    names = pa.concat_arrays([pa.array([ALL_POSTS]), hashtags])
    tables = [DAY_COUNTS.empty_table()]
    for posts in batches(result, "posts", ["created_at", "hashtags"]):
        counts = count_days(posts, zone)
        tables = [add_counts([*tables, counts.filter(pc.is_in(counts["hashtag"], names))])]
    return tables[0]
