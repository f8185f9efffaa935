"""Groundswell finds real-world events in social posts.

Names are imported on first use, because Beam takes seconds to import and reading a result needs none of it.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from groundswell.api import detect as detect
    from groundswell.formats.errors import GroundswellError as GroundswellError
    from groundswell.formats.reading import ReadOptions as ReadOptions
    from groundswell.models.result import Result as Result
    from groundswell.models.topics import Topic as Topic
    from groundswell.pipelines.detect import DetectEvents as DetectEvents
    from groundswell.pipelines.settings import Settings as Settings
    from groundswell.transforms.clusters import ClusterPosts as ClusterPosts
    from groundswell.transforms.clusters import MergeFragments as MergeFragments
    from groundswell.transforms.hashtags import FindHashtagEvents as FindHashtagEvents
    from groundswell.transforms.intake import AcceptPosts as AcceptPosts
    from groundswell.transforms.intake import Tokenise as Tokenise
    from groundswell.transforms.parts import Part as Part
    from groundswell.transforms.ranking import RankEvents as RankEvents
    from groundswell.transforms.read import ReadPosts as ReadPosts
    from groundswell.transforms.topic import KeepTopic as KeepTopic
    from groundswell.transforms.write import WriteTables as WriteTables

_HOMES = {
    "detect": "api",
    "GroundswellError": "formats.errors",
    "ReadOptions": "formats.reading",
    "Result": "models.result",
    "Topic": "models.topics",
    "DetectEvents": "pipelines.detect",
    "Settings": "pipelines.settings",
    "ClusterPosts": "transforms.clusters",
    "MergeFragments": "transforms.clusters",
    "FindHashtagEvents": "transforms.hashtags",
    "AcceptPosts": "transforms.intake",
    "Tokenise": "transforms.intake",
    "Part": "transforms.parts",
    "RankEvents": "transforms.ranking",
    "ReadPosts": "transforms.read",
    "KeepTopic": "transforms.topic",
    "WriteTables": "transforms.write",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
