"""Each input of the classifier in plain words, for when it is low and for when it is high."""

REASONS = {
    "wording": ("worded like chatter or promotion", "worded like news"),
    "size": ("few posts", "many posts"),
    "growth": ("few posts this hour", "many posts this hour"),
    "hour_share": ("a small part of the hour", "a large part of the hour"),
    "age_hours": ("began recently", "has run for a long time"),
    "active_hours": ("active in few hours", "active in many hours"),
    "history_hours": ("little history to go by", "a long history to go by"),
    "deviation": ("its words are at their usual level", "its words are far above their usual level"),
    "exponential_fit": ("its words are not building up", "its words are building up"),
    "repost_share": ("few reposts", "many reposts"),
    "reply_share": ("few replies", "many replies"),
    "mention_share": ("few mentions", "many mentions"),
    "hashtag_share": ("few posts with hashtags", "most posts have hashtags"),
    "link_share": ("few links", "many links"),
    "personal_share": ("impersonal voice", "much I and you"),
    "question_share": ("few questions", "many questions"),
    "exclamation_share": ("few exclamations", "many exclamations"),
    "emoji_share": ("few emoji", "many emoji"),
    "number_share": ("few figures", "many figures"),
    "mean_length": ("short posts", "long posts"),
    "mean_hashtags": ("few hashtags in a post", "many hashtags in a post"),
    "mean_capitalised": ("few names", "many names"),
    "mean_shouted": ("few words in capitals", "many words in capitals"),
    "mean_grammar": ("headline style", "conversational style"),
    "centroid_similarity": ("posts differ widely", "posts are much alike"),
    "term_share": ("posts share few words", "posts share their main words"),
    "terms_in_half": ("few words in most posts", "many words in most posts"),
    "terms_in_fifth": ("a narrow shared vocabulary", "a broad shared vocabulary"),
    "top_hashtag_share": ("no ruling hashtag", "built around one hashtag"),
    "multiword_hashtag": ("no slogan hashtag", "its hashtag is a phrase"),
    "author_variety": ("few authors for its size", "many different authors"),
    "top_author_share": ("no author dominates", "mostly one author"),
    "wording_variety": ("many copies", "told in many different ways"),
    "top_wording_share": ("no one text dominates", "mostly copies of one text"),
    "template_share": ("posts begin in different ways", "posts follow a template"),
}


def reason_for(feature: str) -> str:
    """The key in REASONS. `deviation_1` to `deviation_5` all speak as `deviation`."""
    return feature.rstrip("_0123456789")
