"""A small synthetic stream with planted events, memes, spam and chatter. No post in it is real."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random

import pyarrow as pa

START = datetime(2024, 3, 4, tzinfo=UTC)  # a Monday
DAYS = 42  # long enough to tell a weekly hashtag

# name: (day, hour, posts, ways to open, details)
EVENTS = {
    "earthquake": (
        39, 7, 260,
        ("Magnitude 6.1 earthquake strikes Port Alder", "Strong earthquake hits Port Alder",
         "BREAKING: earthquake shakes Port Alder", "Port Alder earthquake"),
        ("officials report 12 injured", "buildings evacuated in the old town", "no tsunami warning issued",
         "power out for 40,000 homes", "rescue teams search collapsed school",
         "aftershocks continue #AlderQuake"),
    ),
    "resignation": (
        40, 11, 170,
        ("Transport minister resigns over rail contract", "Minister quits in rail contract scandal",
         "Rail contract inquiry: transport minister resigns"),
        ("opposition demands election", "parliament votes on Tuesday", "police open investigation",
         "prime minister accepts resignation", "statement expected at 3pm"),
    ),
    "final": (
        40, 19, 220,
        ("Harbour Rovers win the cup final 3-2", "Rovers beat Northgate in cup final",
         "Cup final: Rovers champions"),
        ("winning goal in extra time", "first title since 1987", "Northgate keeper sent off",
         "victory parade set for Monday", "record crowd of 61,000"),
    ),
    "fire": (
        41, 14, 120,
        ("Fire at Eastfield chemical plant", "Explosion and fire at Eastfield plant",
         "Eastfield plant blaze"),
        ("residents told to stay indoors", "80 firefighters at the scene", "two workers missing, police say",
         "highway closed by smoke", "evacuation ordered"),
    ),
}  # fmt: skip
MEMES = {"#RuinAMovieWithCheese": (39, 15, 240), "#ThingsMyCatThinks": (41, 9, 200)}
_MOODS = ("i love", "i hate", "i really need", "can you bring me", "i miss", "lol i forgot", "why do i want")
_THINGS = (
    "coffee pizza sleep homework socks naps pancakes holidays puzzles laundry toast playlists puppies "
    "noodles haircuts blankets cereal doodles sneakers podcasts cookies pillows bagels crayons tacos slippers"
)
_ODDITIES = (
    "brie gouda feta cheddar wizard pirate dragon jedi ghost robot sofa laser box tuna curtain throne "
    "empire secret tiny grumpy majestic forbidden sneaky eternal revenge destiny butler kingdom"
)
_ENDINGS = ("lol", "haha", "so much", "right now", "ugh", "today!", "omg", "you know?", "tbh", "")

_Post = tuple[float, str, str, str]  # hours since START, author, text, what was planted


def demo_posts(seed: int = 0) -> pa.Table:
    """About 8,000 posts. The `planted` column says what each one is."""
    random = Random(seed)
    posts = sorted([*_events(random), *_memes(random), *_background(random)])
    columns = {
        "id": [f"demo-{number}" for number in range(len(posts))],
        "created_at": [START + timedelta(seconds=round(hours * 3600)) for hours, *_ in posts],
        **{name: [post[at] for post in posts] for at, name in enumerate(("author", "text", "planted"), 1)},
    }
    return pa.table(columns)


def _someone(random: Random) -> str:
    return f"user{random.randrange(5000)}"


def _burst(random: Random, day: int, hour: int) -> float:
    return min(day * 24 + hour + random.gammavariate(1.6, 1.2), DAYS * 24 - 0.01)


def _chat(random: Random) -> str:
    things = " and ".join(random.sample(_THINGS.split(), 2))
    return f"{random.choice(_MOODS)} {things} {random.choice(_ENDINGS)}".strip()


def _quip(random: Random) -> str:
    return f"my {' '.join(random.sample(_ODDITIES.split(), 3))}"


def _events(random: Random) -> Iterator[_Post]:
    for name, (day, hour, count, openings, details) in EVENTS.items():
        for _ in range(count):
            link = f" https://example.org/{random.randrange(999)}" * (random.random() < 0.5)
            text = f"{random.choice(openings)}, {random.choice(details)}{link}"
            yield _burst(random, day, hour), _someone(random), text, name


def _memes(random: Random) -> Iterator[_Post]:
    for tag, (day, hour, count) in MEMES.items():
        for _ in range(count):
            yield _burst(random, day, hour), _someone(random), f"{tag} {_quip(random)}", "meme"
    for day in range(0, DAYS, 7):
        for _ in range(25):
            yield (
                day * 24 + random.uniform(7, 20),
                _someone(random),
                f"{_chat(random)} #MuffinMonday",
                "weekly",
            )


def _background(random: Random) -> Iterator[_Post]:
    for _ in range(600):
        text = f"Win a FREE phone! Follow me and claim your prize no. {random.randrange(999)} now!"
        yield (
            random.uniform(0, DAYS * 24),
            "prizebot",
            f"{text} https://example.org/win #giveaway #free",
            "spam",
        )
    for _ in range(6000):
        reply = f"@{_someone(random)} " * (random.random() < 0.3)
        yield DAYS * 24 * random.random() ** 0.7, _someone(random), reply + _chat(random), "chatter"
