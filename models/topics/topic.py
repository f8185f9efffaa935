"""A topic: a folder with settings, a text model and perhaps an image model."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.text import vocabulary
from groundswell.models.text.language import UNKNOWN, guess_languages
from groundswell.models.topics.fusion import fuse
from groundswell.models.topics.images import ImageModel
from groundswell.models.topics.settings import Settings
from groundswell.models.topics.terms import Phrases, Terms
from groundswell.models.topics.text import TextModel

SHIPPED = Path(__file__).parent.parent / "shipped"
SETTINGS_FILE, TEXT_FILE, IMAGES_FILE = "topic.toml", "text.npz", "images.npz"

# Why the gate drops a post, in the order in which it asks.
REASONS = ("", "no seed", "language", "inappropriate word", "stop word", "not relevant")
KEPT, NO_SEED, LANGUAGE, INAPPROPRIATE, STOP_WORD, NOT_RELEVANT = range(len(REASONS))

Parsed = TypeVar("Parsed")


class Reading(NamedTuple):
    """What a batch of posts shows without its images."""

    terms: Terms
    is_seeded: Array
    barred: Array  # the filter that drops each post, or KEPT
    probabilities: Array


@dataclass(frozen=True)
class Topic:
    """Scores posts for one topic.

    >>> posts = pa.table({"text": ["Homemade pizza for dinner", "The train is late again"]})
    >>> Topic.load("food").score(posts)["relevant"].to_pylist()
    [True, False]
    """

    settings: Settings
    text: TextModel
    images: ImageModel | None = None

    @classmethod
    def load(cls, name_or_folder: str | Path) -> "Topic":
        return cls.from_files(read_files(name_or_folder))

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Topic":
        def parse(name: str, parser: Callable[[bytes], Parsed]) -> Parsed:
            try:
                return parser(files[name])
            except GroundswellError as error:
                raise GroundswellError(f"{name}: {error}") from error

        images = parse(IMAGES_FILE, ImageModel.from_bytes) if IMAGES_FILE in files else None
        return cls(parse(SETTINGS_FILE, Settings.from_toml), parse(TEXT_FILE, TextModel.from_bytes), images)

    def to_files(self) -> dict[str, bytes]:
        files = {SETTINGS_FILE: self.settings.to_toml().encode(), TEXT_FILE: self.text.to_bytes()}
        return files | ({IMAGES_FILE: self.images.to_bytes()} if self.images else {})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in self.to_files().items():
            (folder / name).write_bytes(data)

    def score(self, posts: pa.Table) -> pa.Table:
        """The classifiers' verdict on each post, and the reason for which the gate would drop it, if any.

        Needs `text`, and uses `author`, `language` and `image` (paths, URLs or bytes) where present.
        """
        reading = self.read(posts)
        probabilities = reading.probabilities.copy()
        rows = np.flatnonzero(self.has_image(posts))
        statuses = np.full(len(posts), None, object)
        if len(rows):
            probabilities[rows], statuses[rows] = self.with_images(posts, reading, rows)
        reasons = self.reasons(reading.is_seeded, reading.barred, probabilities)
        return pa.table(
            {
                "probability": probabilities,
                "relevant": probabilities >= self.settings.threshold,
                "filtered": pa.array(REASONS).take(pa.array(reasons, mask=reasons == KEPT)),
                "image_status": pa.array(statuses, pa.string()),
            }
        )

    def read(self, posts: pa.Table) -> Reading:
        terms = self.text.lexicon.find_terms(posts["text"])
        is_seeded = terms.having(self.seed_stems)
        if self.settings.seed_users and "author" in posts.column_names:
            users = _handles(pa.array(self.settings.seed_users))
            is_seeded |= np.asarray(pc.is_in(_handles(posts["author"].cast(pa.string())), users))
        inappropriate, stop_words = (phrases.found_in(terms.words) for phrases in self._filters)
        is_foreign = self._is_foreign(posts, is_seeded)
        barred = np.select(
            [is_foreign, inappropriate, stop_words], [LANGUAGE, INAPPROPRIATE, STOP_WORD], KEPT
        )
        return Reading(terms, is_seeded, barred, self.text.probabilities(terms))

    def has_image(self, posts: pa.Table) -> Array:
        if (
            self.images is None
            or "image" not in posts.column_names
            or posts["image"].null_count == len(posts)
        ):
            return np.zeros(len(posts), bool)
        return np.asarray(pc.binary_length(posts["image"]).fill_null(0)) > 0

    def with_images(self, posts: pa.Table, reading: Reading, rows: Array) -> tuple[Array, Array]:
        """The probabilities of some posts that have images, and each image's status."""
        assert self.images is not None
        hosts = {host.lower() for host in self.settings.image_hosts}
        column = posts["image"]
        image, statuses = self.images.probabilities([column[row].as_py() for row in rows.tolist()], hosts)
        text = reading.probabilities[rows]
        both = fuse(text, self.text.classifier.confusion, image, self.images.classifier.confusion)
        offsets = reading.terms.matrix.indptr
        return np.select([np.isnan(image), offsets[rows] == offsets[rows + 1]], [text, image], both), statuses

    def reasons(self, is_selected: Array, barred: Array, probabilities: Array) -> Array:
        """Each post's place in REASONS."""
        verdicts = np.where(probabilities >= self.settings.threshold, KEPT, NOT_RELEVANT)
        return np.where(is_selected, np.where(barred == KEPT, verdicts, barred), NO_SEED)

    @functools.cached_property
    def seed_stems(self) -> pa.Array:
        return self.text.lexicon.stems_of(self.settings.seed_terms)

    @functools.cached_property
    def _filters(self) -> tuple[Phrases, Phrases]:
        return Phrases(self.settings.inappropriate_words), Phrases(self.settings.stop_words)

    def _is_foreign(self, posts: pa.Table, worth_a_guess: Array) -> Array:
        """A post whose language is unknown gets the benefit of the doubt."""
        if not self.settings.languages:
            return np.zeros(len(posts), bool)
        languages = pa.nulls(len(posts), pa.string())
        if "language" in posts.column_names:
            languages = posts["language"].cast(pa.string()).combine_chunks()
        blank = pa.array(worth_a_guess & np.asarray(languages.is_null()))
        guesses = guess_languages(posts["text"].filter(blank).fill_null(""))
        languages = pc.replace_with_mask(languages, blank, guesses).fill_null(UNKNOWN)
        allowed = [language.lower().split("-")[0] for language in self.settings.languages]
        return ~np.asarray(pc.is_in(languages, pa.array([*allowed, UNKNOWN])))


def read_files(name_or_folder: str | Path) -> dict[str, bytes]:
    """The files of a topic folder or, where there is none of that name, of the shipped topic."""
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{SETTINGS_FILE}"))
    folder = Path(name_or_folder)
    if folder.name == SETTINGS_FILE:
        folder = folder.parent
    if not (folder / SETTINGS_FILE).is_file():
        if str(name_or_folder).lower() not in shipped:
            raise GroundswellError(
                f"{name_or_folder} is neither a shipped topic ({', '.join(shipped)}) nor a folder with a "
                f"{SETTINGS_FILE}; `groundswell topic train` makes one"
            )
        folder = SHIPPED / str(name_or_folder).lower()
    if not (folder / TEXT_FILE).is_file():
        raise GroundswellError(f"the topic {folder} has no {TEXT_FILE}; `groundswell topic train` makes one")
    paths = (folder / name for name in (SETTINGS_FILE, TEXT_FILE, IMAGES_FILE))
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def _handles(names: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pc.utf8_ltrim(vocabulary.fold_all(names), "@")
