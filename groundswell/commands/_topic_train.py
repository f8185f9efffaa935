"""`groundswell topic train`: a topic from labelled posts, or from keywords."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path
from typing import Any

from groundswell.commands import Commands
from groundswell.commands._input import add_input_options, read_options
from groundswell.commands._topic import listed, read_posts, require_no_topic
from groundswell.formats.errors import GroundswellError

REPORT_FILE = "training.json"


def register(actions: Commands) -> None:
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
    train.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    import pyarrow as pa

    from groundswell.models.topics.labels import parse_labels
    from groundswell.models.topics.making import topic_from_keywords, topic_from_labels

    require_no_topic(arguments.out)
    keep = () if arguments.keywords else (arguments.label,)
    options = dataclasses.replace(read_options(arguments, need_time=False), keep=keep)
    posts = pa.concat_tables(read_posts(arguments.inputs, options))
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
        has_label, labels = parse_labels(column, arguments.positive)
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


def _print_report(report: dict[str, Any]) -> None:
    against = " with weak labels, which flatter it" if report["labels"] == "weak" else ""
    for part in ("text", "images"):
        found = report.get(part, {})
        if "statuses" in found:
            print(f"Images: {listed(found['statuses'])}.")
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
