"""The flags of `Settings`, shared by every command that runs the job."""

import argparse
import dataclasses

from groundswell.pipelines.settings import Settings


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("detection")
    add = group.add_argument
    add("--top", type=int, metavar="K", help=f"events for each language and hour (default: {Settings.top})")
    add("--topic", metavar="NAME_OR_DIR", help="keep only posts on this topic, such as food")
    add("--shards", type=int, metavar="N", help="split each language's clustering N ways (default: 1)")
    add("--min-size", type=int, metavar="N", help="posts that a cluster needs (default: 3 to 100, by volume)")
    add("--threshold", type=float, metavar="T", help="the similarity at which a post joins a cluster")
    add("--model", metavar="FILE", help="an event model from `groundswell train`")
    add("--hashtag-model", metavar="FILE", help="a model from `groundswell train --hashtags`")
    add("--day-zone", metavar="ZONE", help="the time zone of hashtags' days (default: UTC)")


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(Settings)}
    return Settings(**{name: value for name, value in given.items() if value is not None})
