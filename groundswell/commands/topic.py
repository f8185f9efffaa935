"""`groundswell topic`: score posts for a topic, train one, or copy one to edit."""

import argparse
from collections import Counter
from pathlib import Path

from groundswell.commands import Commands, _topic_train
from groundswell.commands._input import add_input_options, read_options
from groundswell.commands._topic import listed, read_posts, require_no_topic
from groundswell.formats.errors import GroundswellError


def register(commands: Commands) -> None:
    parser = commands.add_parser("topic", help="score posts for a topic, or make a topic of your own")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    score = actions.add_parser("score", help="write each post's id, probability and whether it is relevant")
    score.add_argument("topic", metavar="NAME_OR_DIR", help="food, or a topic folder")
    score.add_argument("inputs", nargs="+", metavar="INPUT", help="files of posts; they need no times")
    score.add_argument("--to", required=True, type=Path, metavar="FILE", help=".parquet, .csv or .jsonl")
    add_input_options(score)
    score.set_defaults(run=run_score)

    _topic_train.register(actions)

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
    for posts in read_posts(arguments.inputs, options):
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
        print(f"Images: {listed(statuses)}.")


def run_copy(arguments: argparse.Namespace) -> None:
    from groundswell.models.topics.topic import read_files

    files = read_files(arguments.topic)
    require_no_topic(arguments.folder)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (arguments.folder / name).write_bytes(data)
    print(f"Wrote {arguments.folder}. Its settings are in topic.toml.")
