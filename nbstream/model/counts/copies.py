"""Finding events that were sent again. In tuning, a copy that stayed in the counts would vouch for its twin."""

import numpy as np

from nbstream.model.counts.store import Store

MAX_COPIES, _MAX_USUAL_COPIES = 7, 2  # beside the event itself; more are taken to be alike by nature
_MIN_TOKENS = 4  # and so are events with fewer
_MIN_SAMPLED_SHARE, _USUAL_SHARE = 1 / 8, 0.3


def count_copies(store: Store) -> None:
    """The sample holds only some events, so where many have copies, all are taken to have them."""
    samples, header = store.samples, store.header
    if not len(samples):
        return
    fingerprints = store.tables.fingerprints[: len(samples)]
    ordered = np.sort(fingerprints)
    twins = ordered[1:][ordered[1:] == ordered[:-1]]
    copies = np.searchsorted(twins, fingerprints, "right") - np.searchsorted(twins, fingerprints) if len(twins) else 0
    copies *= (copies <= MAX_COPIES) & (samples["tokens"] >= _MIN_TOKENS)
    sampled_share = np.clip(len(samples) / max(1.0, header["faded_events"]), _MIN_SAMPLED_SHARE, 1)
    header["usual_copies"] = min(_MAX_USUAL_COPIES, int(np.mean(copies) / sampled_share + 1 - _USUAL_SHARE))
    samples["copies"] = np.maximum(copies, header["usual_copies"])
