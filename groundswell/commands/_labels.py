"""The arguments that `train` and `evaluate` share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

HASHTAG_FILE = "hashtag-labels.parquet"


def add_label_options(parser: argparse.ArgumentParser, *, needed: bool = True) -> None:
    add = parser.add_argument
    add(
        "labels",
        nargs="+" if needed else "*",
        type=Path,
        metavar="LABELS",
        help="label files, or labelled results",
    )
    add("--hashtags", action="store_true", help="the labels are of hashtags, not clusters")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one for each core)")


def label_file(folder: Path, *, hashtags: bool) -> Path:
    """Where a result keeps its own labels."""
    from groundswell.models.events.labelling import FILE

    return folder / (HASHTAG_FILE if hashtags else FILE)


def labelled_rows(arguments: argparse.Namespace) -> "pa.Table":
    from groundswell.formats.labels import judged
    from groundswell.models.events import labelling
    from groundswell.models.hashtags import training

    paths = [
        label_file(path, hashtags=arguments.hashtags) if path.is_dir() else path for path in arguments.labels
    ]
    if arguments.hashtags:
        return judged(paths, training.LABELS, needs="hashtag")
    return judged(paths, labelling.LABELS, needs="cluster_id")
