"""The page's hashtags: their verdicts, daily histograms and spectra."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.models.hashtags.days import ALL_POSTS, DAY_COUNTS, add_counts, count_days, to_day
from groundswell.models.hashtags.features import spectrum
from groundswell.models.hashtags.histograms import Histograms
from groundswell.models.hashtags.reading import latest
from groundswell.models.hashtags.stage import STORED
from groundswell.models.hashtags.verdicts import VERDICTS, shortfall
from groundswell.models.result import Result
from groundswell.models.text.vocabulary import fold_all, plain
from groundswell.report.scan import Json, batches

MAX_TAGS = {"spike": 700, "periodic": 200, "none": 100}


def hashtag_digest(result: Result, words: str = "") -> Json:
    """The biggest tags that hold every word. Days count from 1970 in the zone that the run used."""
    table = STORED.empty_table()
    for batch in result.stored.tables("hashtags", STORED.names):
        table = latest(pa.concat_tables([table, batch]))
    for word in plain(pa.array(words.replace("#", " ").split(), pa.string())).to_pylist():
        table = table.filter(pc.match_substring(plain(table["hashtag"]), word))
    kinds = (table.filter(pc.field("kind") == kind)[:most] for kind, most in MAX_TAGS.items())
    shown = latest(pa.concat_tables(kinds))
    events = table.filter(pc.field("kind") != "none")
    digest: Json = {
        "total": len(table),
        "events": len(events),
        "tags": shown.select(VERDICTS.names).to_pylist(),
    }
    if not len(shown):
        return digest

    digest |= {"zone": shown["time_zone"][0].as_py(), "as_of": shown["as_of"][0].as_py()}
    counts, spellings = _count(result, shown["hashtag"].combine_chunks(), digest["zone"])
    counts = counts.filter(pc.field("day") <= to_day(digest["as_of"]))
    if not len(counts):
        return digest
    histograms = Histograms.from_counts(counts)
    digest |= {"first_day": histograms.first_day, "days": len(histograms.volume)}
    tags = {tag["hashtag"]: tag for tag in digest["tags"]}
    for name, drawing in zip(histograms.hashtags.to_pylist(), _drawings(histograms), strict=True):
        tags[name] |= {"spelling": spellings[name], **drawing}
    return digest


def _drawings(histograms: Histograms) -> Iterator[Json]:
    """Each tag's days with posts and, if there is history enough to judge by, its spectrum in percent."""
    has_spectra = not shortfall(histograms.volume)
    for _, block in histograms.blocks():
        spectra = [None] * len(block)
        if has_spectra:
            spectra = np.rint(100 * spectrum(block, histograms.volume)[1]).astype(int).tolist()
        for days, percents in zip(block, spectra, strict=True):
            bins = np.flatnonzero(days)
            yield {"bins": bins.tolist(), "counts": days[bins].tolist(), "spectrum": percents}


def _count(result: Result, hashtags: pa.Array, zone: str) -> tuple[pa.Table, dict[str, str]]:
    """The tags' DAY_COUNTS, and the commonest spelling of each."""
    names = pa.concat_arrays([pa.array([ALL_POSTS]), hashtags])
    days = [DAY_COUNTS.empty_table()]
    spellings: Counter[tuple[str, str]] = Counter()
    for posts in batches(result, "posts", ["created_at", "hashtags"]):
        counts = count_days(posts, zone)
        days.append(counts.filter(pc.is_in(counts["hashtag"], names)))
        written, uses = pc.value_counts(pc.list_flatten(posts["hashtags"])).flatten()
        spelled = pa.table({"hashtag": fold_all(written), "written": written, "uses": uses})
        for row in spelled.filter(pc.is_in(spelled["hashtag"], hashtags)).to_pylist():
            spellings[row["hashtag"], row["written"]] += row["uses"]
    return add_counts(days), dict(spelling for spelling, _ in reversed(spellings.most_common()))
