"""Seeded events with a signal that a classifier can find."""

import random

_WORDS = {
    "spam": ("free", "prize", "winner", "claim", "urgent", "cash", "offer", "click"),
    "ham": ("meeting", "lunch", "report", "thanks", "tomorrow", "draft", "call", "family"),
}
_COMMON = ("the", "a", "to", "you", "now", "and", "for", "is")


def messages(count, seed=0):
    """Items with text, categories, a number and a boolean, and their labels."""
    chance, items, labels = random.Random(seed), [], []
    for _ in range(count):
        label = "spam" if chance.random() < 0.35 else "ham"
        voices = [label if chance.random() < 0.75 else chance.choice(("spam", "ham")) for _ in range(4)]
        words = [chance.choice(_WORDS[voices[0]] + _COMMON) for _ in range(4)]
        items.append(
            {
                "text": " ".join(words),
                "country": chance.choice(("no", "se", "xx") if voices[1] == "spam" else ("no", "se", "dk", "fi")),
                "size": round(chance.lognormvariate(3 if voices[2] == "spam" else 4, 0.7), 2),
                "known": chance.random() < (0.3 if voices[3] == "spam" else 0.7),
            }
        )
        labels.append(label)
    return items, labels


def labelled(count, seed=0):
    return [{"features": item, "label": label} for item, label in zip(*messages(count, seed), strict=True)]


def questions(count, seed=1, first_id=0):
    return [{"id": first_id + number, "features": item} for number, item in enumerate(messages(count, seed)[0])]
