"""What tells an event from a meme, spam or chatter: features, the classifier and the ranking."""
