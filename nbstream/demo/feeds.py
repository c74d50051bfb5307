"""What the demo learns from."""

import itertools
import random
from collections.abc import Iterator
from typing import Any

Features = dict[str, Any]

# The "buys a computer" table of Han and Kamber's Data Mining, after Quinlan.
TABLE_COLUMNS = ("age", "income", "student", "credit")
TABLE = """
    <=30 high no fair N      | <=30 high no good N      | 31-40 high no fair Y  | >40 medium no fair Y
    >40 low yes fair Y       | >40 low yes good N       | 31-40 low yes good Y  | <=30 medium no fair N
    <=30 low yes fair Y      | >40 medium yes fair Y    | <=30 medium yes good Y
    31-40 medium no good Y   | 31-40 high yes fair Y    | >40 medium no good N
"""
TABLE_QUESTIONS = ("<=30 medium yes fair", "31-40 high no fair")

_TEAMS = {
    "billing": "invoice refund charge card receipt tax price discount renewal overdue coupon balance",
    "delivery": "parcel courier late tracking address customs damaged missing depot box lost delayed",
    "login": "password locked reset code email token sso expired username device phone verify",
    "bugs": "crash error blank slow freeze timeout button export upload broken update screen",
    "sales": "quote seats demo trial upgrade contract volume plan reseller pilot pricing annual",
}
_FILLER = ("please", "help", "my", "the", "again", "today", "urgent", "about", "our", "still", "thanks", "with")
_PRODUCTS = 400


def table_row(text: str) -> Features:
    return dict(zip(TABLE_COLUMNS, text.split(), strict=False))


def table_events() -> list[tuple[Features, str]]:
    rows = [row.strip() for line in TABLE.strip().splitlines() for row in line.split("|")]
    return [(table_row(row), row[-1]) for row in rows]


def tickets(seed: int) -> Iterator[tuple[Features, str]]:
    """Made-up support tickets and their teams. The words say a little; the many products take longer to learn."""
    chance, teams = random.Random(seed), list(_TEAMS)
    words = {team: text.split() for team, text in _TEAMS.items()}
    anything = [*_FILLER * 3, *itertools.chain(*words.values())]
    while True:
        product = chance.randrange(_PRODUCTS)
        team = teams[product % len(teams)] if chance.random() < 0.85 else chance.choice(teams)
        text = " ".join(chance.choice(words[team] if chance.random() < 0.3 else anything) for _ in range(5))
        spend = round(chance.lognormvariate(6 if team == "sales" else 4, 1), 2)
        yield {"text": text, "product": f"P-{product:03}", "spend": spend}, team
