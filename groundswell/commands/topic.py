"""`groundswell topic`: score posts for a topic, train one, or copy one to edit."""

import argparse
import dataclasses
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from groundswell.commands import Commands
from groundswell.commands._input import add_input_options, read_options
from groundswell.formats.errors import GroundswellError

if TYPE_CHECKING:
    import pyarrow as pa

    from groundswell.formats.reading import ReadOptions

REPORT_FILE = "training.json"


def register(commands: Commands) -> None:
    parser = commands.add_parser("topic", help="score posts for a topic, or make a topic of your own")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    score = actions.add_parser("score", help="write each post's id, probability and whether it is relevant")
    score.add_argument("topic", metavar="NAME_OR_DIR", help="food, or a topic folder")
    score.add_argument("inputs", nargs="+", metavar="INPUT", help="files of posts; they need no times")
    score.add_argument("--to", required=True, type=Path, metavar="FILE", help=".parquet, .csv or .jsonl")
    add_input_options(score)
    score.set_defaults(run=run_score)

    train = actions.add_parser(
        "train", help="make a topic from labelled posts, or from keywords and an archive"
    )
    train.add_argument("inputs", nargs="+", metavar="INPUT", help="files of posts; they need no times")
    train.add_argument("--out", required=True, type=Path, metavar="DIR", help="the new topic's folder")
    source = train.add_mutually_exclusive_group()
    source.add_argument("--label", default="label", metavar="NAME", help="the label column (default: label)")
    source.add_argument(
        "--keywords",
        action="extend",
        type=lambda words: [word.strip() for word in words.split(",") if word.strip()],
        metavar="WORD[,WORD]",
        help="learn from the posts with these words, in place of labels",
    )
    train.add_argument("--positive", metavar="VALUE", help="the label of relevant posts, unless it is plain")
    train.add_argument(
        "--prevalence",
        type=_share,
        metavar="SHARE",
        help="the share of relevant posts in the streams to come, such as 0.04 (default: as in the input)",
    )
    train.add_argument(
        "--language", default="en", type=_language, metavar="CODE", help="the posts' language (default: en)"
    )
    train.add_argument(
        "--image-host", action="append", default=[], metavar="HOST", help="a host to fetch images from"
    )
    add_input_options(train)
    train.set_defaults(run=run_train)

    copy = actions.add_parser("copy", help="copy a topic to a folder, to edit its settings")
    copy.add_argument("topic", metavar="NAME_OR_DIR")
    copy.add_argument("folder", type=Path, metavar="DIR")
    copy.set_defaults(run=run_copy)


def run_score(arguments: argparse.Namespace) -> None:
    import pyarrow as pa

    from groundswell.formats.export import write_table
    from groundswell.models.topics import Topic

    if arguments.to.resolve() in {Path(name).resolve() for name in arguments.inputs}:
        raise GroundswellError(f"{arguments.to} is an input; write the scores to another file")
    topic = Topic.load(arguments.topic)
    options = read_options(arguments, need_time=False)
    tables = []
    for posts in _read_posts(arguments.inputs, options):
        scores = topic.score(posts).add_column(0, "id", posts["id"])
        for name, stored in zip(options.keep, options.kept_names, strict=True):
            free_name = f"{name}_kept" if name in scores.column_names else name
            scores = scores.append_column(free_name, posts[stored])
        tables.append(scores)
    scores = pa.concat_tables(tables)
    write_table(scores, arguments.to)
    relevant = scores["relevant"].to_numpy().sum()
    print(f"{relevant:,} of {len(scores):,} posts are relevant. Wrote {arguments.to}.")
    if statuses := Counter(scores["image_status"].drop_null().to_pylist()):
        print(f"Images: {_listed(statuses)}.")


def run_train(arguments: argparse.Namespace) -> None:
    import pyarrow as pa

    from groundswell.models.topics.labels import read_labels
    from groundswell.models.topics.making import topic_from_keywords, topic_from_labels

    _require_no_topic(arguments.out)
    keep = () if arguments.keywords else (arguments.label,)
    options = dataclasses.replace(read_options(arguments, need_time=False), keep=keep)
    posts = pa.concat_tables(_read_posts(arguments.inputs, options))
    name = arguments.out.resolve().name
    shared = {"language": arguments.language, "prevalence": arguments.prevalence}
    if arguments.keywords:
        topic, report = topic_from_keywords(name, posts, arguments.keywords, **shared)
    else:
        column = posts[options.kept_names[0]]
        if column.null_count == len(column):
            raise GroundswellError(
                f"there are no labels in a column {arguments.label!r}; name the column with --label, "
                "or give --keywords"
            )
        has_label, labels = read_labels(column, arguments.positive)
        if not has_label.all():
            print(f"Left out {(~has_label).sum():,} posts without a label.", file=sys.stderr)
        posts, labels = posts.filter(has_label), labels[has_label]
        topic, report = topic_from_labels(name, posts, labels, image_hosts=arguments.image_host, **shared)
    topic.save(arguments.out)
    (arguments.out / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n")
    _print_report(report)
    seeds = topic.settings.seed_terms
    print(f"{len(seeds):,} seed terms, first of all {', '.join(seeds[:8])}.")
    print(f"Wrote {arguments.out}. Its settings are in topic.toml.")


def run_copy(arguments: argparse.Namespace) -> None:
    from groundswell.models.topics.topic import read_files

    files = read_files(arguments.topic)
    _require_no_topic(arguments.folder)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (arguments.folder / name).write_bytes(data)
    print(f"Wrote {arguments.folder}. Its settings are in topic.toml.")


def _read_posts(inputs: Sequence[str], options: "ReadOptions") -> Iterator["pa.Table"]:
    """Yields tables of posts, at least one, and tells the user about every other record."""
    import pyarrow as pa

    from groundswell.formats.reading import check_readable, plan, read
    from groundswell.formats.schema import COUNTS

    counts = [COUNTS.empty_table()]
    notes: dict[str, None] = {}
    accepted = 0
    for piece in plan(inputs, options):
        for name, table in read(piece, options):
            if name == "posts":
                accepted += len(table)
                yield table
            elif name == "counts":
                counts.append(table)
            elif name == "notes":
                notes |= dict.fromkeys(table["note"].to_pylist())
    skipped = pa.concat_tables(counts)
    check_readable(skipped, accepted)
    if not accepted:
        yield options.schema.empty_table()
    reasons: Counter[str] = Counter()
    for row in skipped.to_pylist():
        reasons[f"({row['reason'] or row['outcome']})"] += row["count"]
    for note in [*notes, *([f"Records left out: {_listed(reasons)}."] if reasons else [])]:
        print(note, file=sys.stderr)


def _print_report(report: dict[str, Any]) -> None:
    against = " with weak labels, which flatter it" if report["labels"] == "weak" else ""
    for part in ("text", "images"):
        found = report.get(part, {})
        if "statuses" in found:
            print(f"Images: {_listed(found['statuses'])}.")
        if "not_trained" in found:
            print(f"No image classifier: {found['not_trained']}.")
        if "test" in found:
            best, test = found["trials"][0], found["test"]
            width = f", gamma {best['gamma']:g}" if best["gamma"] else ""
            print(
                f"{part.capitalize()}: {best['kernel']} SVM, C {best['cost']:g}{width}. "
                f"On {test['examples']:,} held-out examples{against}: "
                f"precision {test['precision']:.2f}, recall {test['recall']:.2f}, F1 {test['f1']:.2f}."
            )


def _require_no_topic(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GroundswellError(f"{folder} exists and is not an empty folder; remove it or choose another")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))


def _share(text: str) -> float:
    share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    if not 0 < share < 1:
        raise argparse.ArgumentTypeError(f"expected a share between 0 and 1, such as 0.04, but got {text}")
    return share


def _language(text: str) -> str:
    code = text.lower().replace("_", "-").split("-")[0]
    if not (code.isalpha() and 2 <= len(code) <= 3):
        raise argparse.ArgumentTypeError(f"expected a language code, such as en or fr, but got {text}")
    return code
