"""What makes a label, a weight and a time usable."""

import math
import numbers
import unicodedata

from nbstream.errors import BadEventError
from nbstream.events.limits import MAX_LABEL_CHARACTERS, MAX_WEIGHT


def class_name(label: object) -> str:
    """A label as text: 1, 1.0 and "1" are one class, and so are "é" composed and decomposed, padded or not."""
    if getattr(label, "shape", None) == ():  # a NumPy scalar
        label = label.item()  # type: ignore[attr-defined]
    if isinstance(label, bool):
        return "true" if label else "false"
    if isinstance(label, int) or (isinstance(label, float) and label.is_integer()):
        label = str(int(label))
    if label is None or (isinstance(label, str) and not label.strip()):
        raise BadEventError("blank_label", "the label is null or blank: give a string, a whole number or a boolean")
    if not isinstance(label, str):
        raise BadEventError("bad_label", "the label must be a string, a whole number or a boolean")
    if len(label) > MAX_LABEL_CHARACTERS:
        raise BadEventError("bad_label", f"the label is over {MAX_LABEL_CHARACTERS} characters: shorten it")
    if not label.isascii() and label.encode(errors="replace").decode() != label:
        raise BadEventError("bad_label", "the label is not valid Unicode")
    return unicodedata.normalize("NFC", str.__str__(label).strip())


def checked_weight(weight: object) -> float:
    if not isinstance(weight, float | numbers.Real) or isinstance(weight, bool) or not 0 < weight <= MAX_WEIGHT:  # type: ignore[operator]
        raise BadEventError("bad_weight", f"the weight must be a number above 0 and at most {MAX_WEIGHT:g}")
    return float(weight)


def checked_time(time: object) -> float:
    if not isinstance(time, float | numbers.Real) or not math.isfinite(time):
        raise BadEventError("bad_time", "the time must be a number of seconds")
    return float(time)
