"""Reads the topics after a run and says what is wrong. It shares no code with nbstream."""

import json
from collections import Counter


def answers(site):
    """How often each scoring record was answered, by partition and offset, and the id that came back."""
    times, ids = Counter(), {}
    for message in site.scan("output"):
        result = json.loads(message.value())
        times[result["partition"], result["offset"]] += 1
        ids[result["partition"], result["offset"]] = result["id"]
    for message in site.scan("dead_letter"):
        said = {name.removeprefix("nbstream.error."): value.decode() for name, value in message.headers()}
        if said["topic"] == site.topics["score"]:
            times[int(said["partition"]), int(said["offset"])] += 1
    return times, ids


def parsed(message):
    try:
        return json.loads(message.value())
    except ValueError:
        return {}


def audit_scoring(site):
    times, ids = answers(site)
    verdict = Counter(events=0, unanswered=0, duplicated=0, mismatched=0)
    for message in site.scan("score"):
        place = message.partition(), message.offset()
        verdict["events"] += 1
        verdict["unanswered"] += times[place] == 0
        verdict["duplicated"] += times[place] > 1
        verdict["mismatched"] += times[place] > 0 and ids.get(place) != parsed(message).get("id")
    return dict(verdict)


def recount(site):
    """Events by label, and by label and country."""
    events = [it for it in map(parsed, site.scan("train")) if it]
    return Counter(it["label"] for it in events), Counter((it["label"], it["features"]["country"]) for it in events)
