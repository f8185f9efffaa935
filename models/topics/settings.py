"""A topic's readable half: topic.toml."""

import dataclasses
import json
import tomllib
from dataclasses import dataclass

from groundswell.formats.errors import GroundswellError

VERSION = 1

# Words of pornographic spam. Swearing stays: people swear about real events.
INAPPROPRIATE_WORDS = (
    "anal", "blowjob", "blowjobs", "camgirl", "clit", "creampie", "cum", "cumshot", "deepthroat", "dildo",
    "gangbang", "handjob", "hentai", "horny", "milf", "nsfw", "nudes", "onlyfans", "pornhub", "porno",
    "pornstar", "pussy", "sexcam", "sextape", "tits", "xvideos",
)  # fmt: skip

_NOTES = {
    "name": "What the topic is called.",
    "threshold": "A post is relevant from this probability up.",
    "feedback": "Whether to learn more seed terms from the stream, and retire them when they go stale.",
    "languages": "Posts in any other language are dropped. An empty list keeps all.",
    "image_hosts": 'Images are fetched from these hosts only, such as "cdn.bsky.app". Empty: from none.',
    "seed_users": "Every post by these authors is considered.",
    "stop_words": "A post with one of these words or phrases is dropped.",
    "inappropriate_words": "So is a post with one of these.",
    "seed_terms": "Every post with one of these words, in any inflection or as a hashtag, is considered.",
}


@dataclass(frozen=True)
class Settings:
    name: str = ""
    threshold: float = 0.5
    feedback: bool = True
    languages: tuple[str, ...] = ("en",)
    image_hosts: tuple[str, ...] = ()
    seed_users: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()
    inappropriate_words: tuple[str, ...] = INAPPROPRIATE_WORDS
    seed_terms: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise GroundswellError(f"threshold must be between 0 and 1, not {self.threshold}")
        if not self.seed_terms and not self.seed_users:
            raise GroundswellError("seed_terms and seed_users are both empty, so no post would be considered")
        for language in self.languages:
            if not 2 <= len(language.split("-")[0]) <= 3:
                raise GroundswellError(f'languages takes codes such as "en", not "{language}"')
        for host in self.image_hosts:
            if not host or set(host) & set("/*@ "):
                raise GroundswellError(
                    f'image_hosts takes whole host names such as "cdn.bsky.app", not "{host}"'
                )

    def to_toml(self) -> str:
        sections = [f"version = {VERSION}"]
        for key, value in dataclasses.asdict(self).items():
            written = json.dumps(value, ensure_ascii=False)
            if len(written) > 80 and isinstance(value, tuple):
                written = _wrapped([json.dumps(item, ensure_ascii=False) for item in value])
            sections.append(f"# {_NOTES[key]}\n{key} = {written}")
        return "\n\n".join(sections) + "\n"

    @classmethod
    def from_toml(cls, data: bytes) -> "Settings":
        try:
            values = tomllib.loads(data.decode("utf-8-sig"))
        except ValueError as error:
            raise GroundswellError(f"this is not valid TOML in UTF-8: {error}") from error
        if (version := values.pop("version", VERSION)) != VERSION:
            raise GroundswellError(f"these settings have version {version}; this release reads {VERSION}")
        for key, value in values.items():
            _check(key, value)
        return cls(**{key: tuple(value) if type(value) is list else value for key, value in values.items()})  # type: ignore[arg-type]


def _check(key: str, value: object) -> None:
    if key not in _NOTES:
        raise GroundswellError(f"there is no setting {key}; there are {', '.join(_NOTES)}")
    default = getattr(Settings, key)
    if isinstance(default, tuple):
        fits = isinstance(value, list) and all(isinstance(item, str) for item in value)
    else:
        fits = type(value) is type(default) or (type(value), type(default)) == (int, float)
    if not fits:
        wanted = {tuple: 'a list such as ["a", "b"]', str: "text", float: "a number", bool: "true or false"}
        raise GroundswellError(f"{key} must be {wanted[type(default)]}, not {value!r}")


def _wrapped(items: list[str]) -> str:
    """A list over several lines, broken only between items."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > 100:
            lines.append("")
        lines[-1] += f" {item},"
    return "[\n" + "".join(f"   {line}\n" for line in lines) + "]"
