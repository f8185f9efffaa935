"""Twitter's APIs, an account's archive, and the scrapers snscrape and Zeeschuimer."""

from collections.abc import Iterator

from groundswell.formats.reading.json_paths import Record, lookup
from groundswell.formats.reading.layout import TWEET_URL, Layout, Skip
from groundswell.formats.reading.platforms.platform import Platform, under


def _tweets(name: str, **fields: list[str]) -> Layout:
    return Layout(name, fields, TWEET_URL, native=True, snowflakes=True)


_V1_TEXT = ["extended_tweet.full_text", "full_text", "text"]
_V1_ORIGINAL = under(["retweeted_status"], _V1_TEXT)
V1 = Platform(
    [["text", "full_text"], ["user.screen_name", "user.id_str", "extended_tweet.full_text", *_V1_ORIGINAL]],
    _tweets(
        "Twitter API v1.1",
        id=["id_str", "id"],
        created_at=["created_at", "timestamp_ms"],
        author=["user.screen_name", "user.id_str"],
        text=_V1_TEXT,
        original_text=_V1_ORIGINAL,
        original_author=["retweeted_status.user.screen_name"],
        language=["lang"],
        repost_of=["retweeted_status.id_str", "retweeted_status.id"],
        reply_to=["in_reply_to_status_id_str", "in_reply_to_status_id"],
        is_sensitive=["possibly_sensitive"],
        image=under(["extended_tweet.extended_entities", "extended_entities"], ["media.media_url_https"]),
    ),
)

ARCHIVE = Platform(
    [["tweet.full_text"]],
    _tweets(
        "X archive",
        id=["tweet.id_str", "tweet.id"],
        created_at=["tweet.created_at"],
        text=["tweet.full_text"],
        language=["tweet.lang"],
        reply_to=["tweet.in_reply_to_status_id_str", "tweet.in_reply_to_status_id"],
        is_sensitive=["tweet.possibly_sensitive"],
        image=["tweet.extended_entities.media.media_url_https"],
    ),
)

SNSCRAPE = Platform(
    [["user.username"], ["date"], ["rawContent", "renderedContent", "content"]],
    _tweets(
        "snscrape",
        id=["id_str", "id"],
        created_at=["date"],
        author=["user.username"],
        text=["rawContent", "content", "renderedContent"],
        original_text=["retweetedTweet.rawContent", "retweetedTweet.content"],
        original_author=["retweetedTweet.user.username"],
        language=["lang"],
        repost_of=["retweetedTweet.id"],
        reply_to=["inReplyToTweetId"],
        image=["media.fullUrl", "media.thumbnailUrl"],
    ),
)

# The web client's objects. A tweet with limited actions lies one level down, under `tweet`.
_SHOWN = ["data", "data.tweet"]
_RETWEETED = under(_SHOWN, under(["legacy.retweeted_status_result"], ["result", "result.tweet"]))
_WEB_TEXT = ["note_tweet.note_tweet_results.result.text", "legacy.full_text", "full_text"]
_WEB_AUTHOR = [
    *under(["core.user_results.result"], ["core.screen_name", "legacy.screen_name"]),
    "user.screen_name",
]
ZEESCHUIMER = Platform(
    [["source_platform", "item_id"], under(_SHOWN, ["legacy.full_text", "full_text"])],
    _tweets(
        "Zeeschuimer",
        id=under(_SHOWN, ["rest_id", "legacy.id_str", "id_str"]),
        created_at=under(_SHOWN, ["legacy.created_at", "created_at"]),
        author=under(_SHOWN, _WEB_AUTHOR),
        text=under(_SHOWN, _WEB_TEXT),
        original_text=under(_RETWEETED, _WEB_TEXT),
        original_author=under(_RETWEETED, _WEB_AUTHOR),
        language=under(_SHOWN, ["legacy.lang", "lang"]),
        repost_of=under(_RETWEETED, ["rest_id", "legacy.full_text"]),
        reply_to=under(_SHOWN, ["legacy.in_reply_to_status_id_str"]),
        is_sensitive=under(_SHOWN, ["legacy.possibly_sensitive"]),
        image=under(_SHOWN, ["legacy.extended_entities.media.media_url_https"]),
    ),
)

_V2_TEXT = ["note_tweet.text", "text"]
_V2_FIELDS = {
    "id": ["id"],
    "created_at": ["created_at"],
    "author": ["author.username", "author_id"],
    "text": _V2_TEXT,
    "original_text": under(["retweeted"], _V2_TEXT),
    "original_author": ["retweeted.author.username"],
    "language": ["lang"],
    "is_repost": ["is_retweet"],
    "is_reply": ["is_reply"],
    "is_sensitive": ["possibly_sensitive"],
    "image": ["attachments.media.url", "attachments.media.preview_image_url"],
}
_V2_READS = [
    *("conversation_id", "attachments.media_keys"),
    *under(["referenced_tweets"], ["type", "id", "author.username", *_V2_TEXT]),
]


def _unpack_flat(tweet: Record) -> list[Record]:
    """Names a tweet's references by their type. They are absent too if nobody asked for them."""
    if "referenced_tweets" in tweet or "conversation_id" in tweet:
        references = {reference["type"]: reference for reference in tweet.get("referenced_tweets") or []}
        tweet["retweeted"] = references.get("retweeted")
        tweet["is_retweet"], tweet["is_reply"] = "retweeted" in references, "replied_to" in references
    return [tweet]


def _unpack_page(page: Record) -> Iterator[Record]:
    """Joins each tweet to its author, its original and its pictures, which a page lists apart."""
    includes = page.get("includes") or {}
    users, originals, media = (
        {item.get(key): item for item in includes.get(name) or []}
        for name, key in [("users", "id"), ("tweets", "id"), ("media", "media_key")]
    )
    for tweet in page["data"] if isinstance(page["data"], list) else [page["data"]]:
        tweet.setdefault("author", users.get(tweet.get("author_id")))
        for reference in tweet.get("referenced_tweets") or []:
            if original := originals.get(reference.get("id")):
                reference |= original | {"author": users.get(original.get("author_id"))}
        if keys := lookup(tweet, "attachments.media_keys"):
            tweet["attachments"].setdefault("media", media.get(keys[0]))
        yield from _unpack_flat(tweet)


_V2_ONLY = ["conversation_id", "referenced_tweets", "edit_history_tweet_ids", "public_metrics.retweet_count"]
V2_FLAT = Platform(
    [["text"], ["id"], [*_V2_ONLY[1:], "__twarc.url"]],
    _tweets("Twitter API v2, flattened", **_V2_FIELDS),
    _unpack_flat,
    _V2_READS,
)
V2_PAGE = Platform(
    [
        ["data.text"],
        ["data.id"],
        ["includes.users.id", "meta", "matching_rules", *under(["data"], ["author_id", *_V2_ONLY])],
    ],
    _tweets("Twitter API v2", **_V2_FIELDS),
    _unpack_page,
    [
        *under(["data"], [*_V2_READS, *V2_FLAT.layout.paths]),
        *under(["includes.users"], ["id", "username"]),
        *under(["includes.tweets"], ["id", "author_id", *_V2_TEXT]),
        *under(["includes.media"], ["media_key", "url", "preview_image_url"]),
    ],
)

_STREAM_NOTICES = {
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"),
    *("friends", "friends_str", "control", "info", "error"),
}


def notice(record: Record) -> Skip | None:
    """What Twitter sends in place of a tweet."""
    if "data" in record:
        counts = lookup(record, "data.tweet_count") is not None
        return Skip("notices", "tweet counts, not tweets") if counts else None
    if len(record) <= 3 and (kinds := _STREAM_NOTICES.intersection(record)):
        return Skip("notices", min(kinds).replace("_", " "))
    if "errors" in record or {"title", "detail", "type"} <= record.keys():
        return Skip("notices", "error")
    return Skip("notices", "empty page") if lookup(record, "meta.result_count") == 0 else None
