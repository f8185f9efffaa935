"""`groundswell train`: a model from labels."""

import argparse
import dataclasses
import json
from pathlib import Path

from groundswell.commands import Commands
from groundswell.commands._input import add_input_options, read_options
from groundswell.commands._labels import add_label_options, labelled_rows
from groundswell.formats.errors import GroundswellError


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "train",
        help="train a model from labels",
        description="Writes a model for `detect`, and prints its cross-validation.",
    )
    add_label_options(parser, needed=False)
    add = parser.add_argument
    add("--to", required=True, type=Path, metavar="FILE", help="the model file")
    add("--posts", nargs="+", metavar="INPUT", help="posts with event labels, to tune the threshold on")
    add("--event-column", default="event_id", metavar="NAME", help="their labels (default: event_id)")
    add_input_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.models.events import training
    from groundswell.models.events.classifier import read_model
    from groundswell.models.hashtags import training as hashtag_training
    from groundswell.runners.tuning import tune_threshold

    if arguments.hashtags and arguments.posts:
        raise GroundswellError("--posts tunes clustering, which has nothing to do with --hashtags")
    if not arguments.labels and not arguments.posts:
        raise GroundswellError("give label files, or --posts to tune the shipped model's threshold alone")
    if arguments.hashtags:
        hashtag_model, report = hashtag_training.train(labelled_rows(arguments), arguments.jobs)
        data = hashtag_model.to_bytes()
    else:
        model, report = (
            training.train(labelled_rows(arguments), arguments.jobs)
            if arguments.labels
            else (read_model(), {})
        )
        if arguments.posts:
            scores = tune_threshold(arguments.posts, arguments.event_column, read_options(arguments))
            model = dataclasses.replace(model, threshold=max(scores, key=scores.__getitem__))
            report |= {"b_cubed_f1_by_threshold": scores, "threshold": model.threshold}
        data = model.to_bytes()
    arguments.to.parent.mkdir(parents=True, exist_ok=True)
    arguments.to.write_bytes(data)
    print(json.dumps(report, indent=2))
