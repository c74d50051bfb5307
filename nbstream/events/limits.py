"""The stated limits. An event past one of them is refused whole."""

from nbstream.errors import BadEventError

MAX_EVENT_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_EVENT_FIELDS = 1000
MAX_EVENT_VALUES = 100_000  # a word of text is two values: itself, and its pair with the word before
MAX_FIELD_NAME_CHARACTERS = 1000
MAX_LABEL_CHARACTERS = 256
MAX_WEIGHT = 1e12
MAX_CLASSES = 1000
MAX_FIELDS = 50_000


def too_deep() -> BadEventError:
    return BadEventError("too_deep", f"the features nest deeper than {MAX_DEPTH} levels: flatten them")
