"""`groundswell evaluate`: a model against labels, beside the papers' baselines."""

import argparse
import json
from pathlib import Path

from groundswell.commands import Commands
from groundswell.commands._labels import add_label_options, labelled_rows
from groundswell.formats.errors import GroundswellError


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score a model on labels",
        description="Prints measures beside their baselines, as JSON.",
    )
    add_label_options(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--model", type=Path, metavar="FILE", help="the model to score (default: the shipped one)")
    add("--by-source", action="store_true", help="score each source with a model trained on the others")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.models.events.classifier import read_model
    from groundswell.models.events.evaluation import evaluate, evaluate_by_source
    from groundswell.models.hashtags import training
    from groundswell.models.hashtags.classifier import load_model

    if arguments.hashtags and arguments.by_source:
        raise GroundswellError(
            "--by-source is for clusters; for hashtags, train on some files and evaluate on others"
        )
    rows = labelled_rows(arguments)
    if arguments.hashtags:
        report = training.evaluate(rows, load_model(arguments.model))
    elif arguments.by_source:
        report = evaluate_by_source(rows, arguments.jobs)
    else:
        report = evaluate(rows, read_model(arguments.model and arguments.model.read_bytes()))
    print(json.dumps(report, indent=2))
