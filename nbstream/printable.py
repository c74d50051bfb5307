"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """With control characters spelt out, so that they cannot move a terminal's cursor or forge a line."""
    return "".join(it if it.isprintable() else it.encode("unicode_escape").decode() for it in str(text))
