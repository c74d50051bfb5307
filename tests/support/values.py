"""Kinds of value that a category or a plain number does not cover. Each makes one for a class, 0 or 1."""

import json
import string
from datetime import UTC, datetime, timedelta

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def junk(chance, length=8):
    return "".join(chance.choices(string.ascii_lowercase, k=length))


def size(chance, label):
    return round(chance.lognormvariate(5 + 3 * label, 0.7), 2)


def company(chance, label):
    return chance.choice([("acme", "initech"), ("globex", "umbrella")][label])


def moment(chance, days, hours):
    return MONDAY + timedelta(weeks=chance.randrange(50), days=chance.choice(days), hours=chance.uniform(*hours))


def vector(chance, label, length):
    """Each position has its own centre."""
    return [round(at % 5 + (-1) ** (at + label) * 2.4 / length**0.5 + chance.gauss(0, 1), 3) for at in range(length)]


def pairs(chance, label):
    return {"latency": size(chance, label), "bytes": size(chance, 1 - label)}.items()


KINDS = {
    "e-mail": lambda chance, label: f"{junk(chance)}@{company(chance, label)}.example",
    "long URL": lambda chance, label: f"https://{company(chance, label)}.example/{junk(chance, 70)}",
    "path": lambda chance, label: f"/srv/{junk(chance)}/{company(chance, label)}/{junk(chance)}.log",
    "address": lambda chance, label: f"10.{7 + label}.{chance.randrange(20, 256)}.{chance.randrange(20, 256)}",
    "compound name": lambda chance, label: junk(chance, 4) + company(chance, label).title() + junk(chance, 3),
    "dollars": lambda chance, label: f"${size(chance, label):,.2f}",
    "euros": lambda chance, label: f"{size(chance, label):_.2f} €".replace(".", ",").replace("_", "."),
    "separators": lambda chance, label: f"{size(chance, label):,.2f}",
    "unit": lambda chance, label: f"{size(chance, label)} ms",
    "sign": lambda chance, label: f"{'+-'[label]}${size(chance, 0)}",
    "vector": lambda chance, label: vector(chance, label, 16),
    "matrix": lambda chance, label: [vector(chance, label, 8), vector(chance, 1 - label, 8)],
    "vector in a string": lambda chance, label: json.dumps(vector(chance, label, 16)),
    "keys and values": lambda chance, label: [{"Key": key, "Value": it} for key, it in pairs(chance, label)],
    "typed attributes": lambda chance, label: [
        {"key": key, "value": {"doubleValue": it}} for key, it in pairs(chance, label)
    ],
    "JSON in a string": lambda chance, label: json.dumps(dict(pairs(chance, label))),
    "filled or not": lambda chance, label: junk(chance) if label else chance.choice([None, "", []]),
    "number or placeholder": lambda chance, label: size(chance, 0) if label else "n/a",
    "close numbers": lambda chance, label: round(48.8566 + 1e-4 * chance.gauss(5 * label, 1), 6),
    "next week": lambda chance, label: (MONDAY + timedelta(weeks=label + chance.random())).isoformat(),
    "hour": lambda chance, label: moment(chance, range(7), (9, 12) if label else (1, 4)).isoformat(),
    "hour of a timestamp": lambda chance, label: int(
        moment(chance, range(7), (9, 12) if label else (1, 4)).timestamp()
    ),
    "weekday": lambda chance, label: f"{moment(chance, (5, 6) if label else range(5), (0, 24)):%d %B %Y}",
}


def events_of(kind, count, chance):
    labels = [chance.randrange(2) for _ in range(count)]
    return [{"v": KINDS[kind](chance, it)} for it in labels], list(map(str, labels))
