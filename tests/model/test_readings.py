"""What `weighted` reads in a value beside its category, number or words."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta, timezone
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstream import Classifier
from nbstream.events.limits import MAX_EVENT_FIELDS
from nbstream.model.arrays import N_GRAMS
from nbstream.model.features.bins import MIN_EARNED_WEIGHT
from nbstream.model.features.quantities import read_quantity
from nbstream.model.features.times import read_time
from tests.support.events import messages
from tests.support.models import accuracy, counts, field_kinds, state_of, trained
from tests.support.values import KINDS, events_of, junk, vector

SPELT = ("parts", "n-grams")


def read(reader, text, *arguments):
    """Kernels' parts also run as Python."""
    with np.errstate(over="ignore"):
        return reader(np.frombuffer(f'"{text}"'.encode(), np.uint8).astype(int), 1, len(text.encode()) + 1, *arguments)


@pytest.mark.parametrize(("kind", "order"), sorted({*product(KINDS, ["live", "sorted"])} - {("next week", "sorted")}))
def test_each_kind_of_value_is_learned(kind, order):
    """Sorted by label, the weeks are a clock."""
    chance = random.Random(0)
    events = list(zip(*events_of(kind, 600, chance), strict=True))
    if order == "sorted":
        events.sort(key=lambda it: it[1])
    assert accuracy(trained(*zip(*events, strict=True)), *events_of(kind, 300, chance)) > 0.93


@pytest.mark.parametrize("method", ["bayes", "frequency"])
@pytest.mark.parametrize("kind", ["e-mail", "vector", "keys and values", "JSON in a string", "filled or not"])
def test_the_other_methods_read_nothing_further(kind, method):
    model = trained(*events_of(kind, 100, random.Random(0)), method=method)
    assert counts(model, state_of(model).members["group_kinds"]) == counts(model, ["category"])
    assert field_kinds(model).keys() <= {"v", "v.Key", "v.Value"}


def test_a_large_embedding_is_learned():
    chance, labels = random.Random(0), [0, 1] * 250
    items = [{"v": vector(chance, it, 1536)} for it in labels]
    assert accuracy(trained(items[:400], labels[:400]), items[400:], list(map(str, labels[400:]))) > 0.9


@pytest.mark.parametrize(
    ("text", "number"),
    {
        "$1,234.50": 1234.5,
        "1.234,50 €": 1234.5,
        "CHF 1'234.50": 1234.5,
        "1\u202f234,5": 1234.5,
        "₹12,34,567": 1234567,
        "1,234": 1234,
        "1.234.567": 1234567,
        "0,125 l": 0.125,
        "12,5%": 12.5,
        "1.250s": 1.25,
        "+12": 12,
        "-$5.00": -5,
        "$-5": -5,
        "(40.00)": -40,
        "INV-0042": 42,
    }.items(),
)
def test_written_numbers(text, number):
    assert read(read_quantity, text)[0] == number


@pytest.mark.parametrize(
    "text", ["ms", "1.2.3", "a1b2", "3 of 4", "a sentence that ends in 7", "7 and a long tail of words"]
)
def test_these_are_no_quantities(text):
    assert np.isnan(read(read_quantity, text)[0])


def test_each_unit_has_its_own_ranges():
    chance, labels = random.Random(0), ["fast", "slow"] * 200
    items = [{"took": f"{chance.uniform(1, 9):.3f}{'ms' if it == 'fast' else 's'}"} for it in labels]
    assert read(read_quantity, "5 ms")[1] == read(read_quantity, "-7ms")[1] != read(read_quantity, "5s")[1]
    assert accuracy(trained(items[:300], labels[:300]), items[300:], labels[300:]) == 1


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f%z",
        "%Y-%m-%d %H:%M:%S %z UTC",
        "%Y/%m/%d %H:%M:%S %z",
        "%a, %d %b %Y %H:%M:%S %z",
        "[%d/%b/%Y:%H:%M:%S %z]",
        "%A, %B %d, %Y at %I:%M:%S %p %z",
        "%a %b %d %H:%M:%S %z %Y",
        "%a %b %d %Y %H:%M:%S GMT%z (Some Time)",
        "%d.%m.%Y %H:%M:%S %z",
        "%m/%d/%Y %I:%M:%S %p %z",
        "%Y%m%dT%H%M%S%z",
    ],
)
@given(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), st.integers(-720, 720))  # noqa: DTZ001
def test_times_are_read_as_python_writes_them(spelling, moment, minutes):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    local, offset, has_year, has_time_of_day = read(read_time, moment.strftime(spelling), False)
    assert (local - offset, offset) == (moment.replace(microsecond=0).timestamp(), 60 * minutes)
    assert has_year
    assert has_time_of_day


@pytest.mark.parametrize("text", ["May", "2026", "1.2.3", "10.0.0.1", "see you on 3 March 2026", "25:61", "12345678"])
def test_these_are_no_times(text):
    assert np.isnan(read(read_time, text, False)[0])


def test_a_field_that_once_put_the_day_first_always_does():
    model = trained([{"day": it} for it in ("13/02/2026", "01/03/2026")], "ab")
    assert state_of(model).columns["fields.previous"][0] == datetime(2026, 3, 1, tzinfo=UTC).timestamp()


def test_null_empty_and_absent_stay_alike_and_say_so():
    model = trained(*events_of("filled or not", 200, random.Random(0)))
    assert model.score({}) == model.score({"v": None}) == model.score({"v": " "}) == model.score({"v": []})
    assert [(it["field"], it["value"]) for it in model.explain({})] == [("v", "(no value)")]


@pytest.mark.parametrize(
    ("kind", "value", "reason"),
    [
        ("e-mail", "someone@globex.example", {("v", "globex"), ("v", "someone@globex.example")}),
        ("dollars", "$2,900.17", {("v", "$2,900.17")}),
        ("keys and values", [{"Key": "latency", "Value": 2900}], {("v.latency", "2900")}),
        ("JSON in a string", '{"latency": 2900}', {("v.latency", "2900")}),
        ("vector", [None, None, 9], {("v[2]", "9")}),
        ("hour", "2027-05-05T10:15:00+02:00", {("v", "10:00-10:59")}),
        ("weekday", "9 January 2027", {("v", "Saturday")}),
        ("filled or not", "anything", {("v", "(any value)")}),
    ],
    ids=lambda it: it if it in list(KINDS) else "",
)
def test_explanations_name_the_further_evidence(kind, value, reason):
    strongest = trained(*events_of(kind, 600, random.Random(0))).explain({"v": value})[0]
    assert (strongest["field"], strongest["value"]) in reason
    assert strongest["contribution"] > 0


def test_a_spelling_is_counted_once_for_each_value_and_class_and_can_be_forgotten():
    items, labels = events_of("e-mail", 100, random.Random(0))
    model, extra = trained(items, labels), {"v": "new@place.example"}
    before = counts(model, SPELT)
    assert counts(trained(items[::-1], labels[::-1]), SPELT) == before
    model.train_many(items[:50], labels[:50])
    before |= {(0, name): events for name, events in model.classes.items()}  # the row of the classes themselves
    assert counts(model, SPELT) == before
    model.train_many([extra] * 3, "001")
    assert counts(model, SPELT) != before
    for label in "010":
        model.forget(extra, label)
    assert counts(model, SPELT) == before


def test_random_ids_stop_being_spelt_and_ordinary_categories_soon_do():
    def spelt(chance):
        labels = chance.choices("ab", k=3000)
        items = [{"id": str(uuid.UUID(int=chance.getrandbits(128))), "size": chance.choice("SML")} for _ in labels]
        before = sum(counts(model, SPELT).values())
        model.train_many(items, labels)
        return sum(counts(model, SPELT).values()) - before

    model, chance = Classifier(), random.Random(0)
    first, *_, last = (spelt(chance) for _ in range(6))
    assert last < 3000 * 2 * 80 / 8 < 4 * first  # an id has about 80 tokens, each with a row and the totals


@pytest.mark.parametrize(
    ("item", "ignored"),
    [({"v": '{"card": "4111"}'}, "v"), ({"v": [{"key": "card", "value": "4111"}]}, "v.value")],
    ids=["string", "list"],
)
def test_nothing_is_unwrapped_from_an_ignored_field(item, ignored):
    assert "v.card" in field_kinds(trained([item], "a"))
    assert b"4111" not in trained([item], "a", fields={ignored: "ignore"}).__getstate__()


@pytest.mark.parametrize(
    "value",
    [
        json.dumps({f"f{it}": 1 for it in range(MAX_EVENT_FIELDS + 1)}),
        json.dumps({"f" * 2000: 1}),
        "[" * 1000 + "]" * 1000,
        "{not JSON}",
        list(range(45_000)),
        [junk(random.Random(it), 190) for it in range(1000)],
    ],
    ids=["fields", "name", "depth", "broken", "numbers", "strings"],
)
def test_further_readings_never_get_an_event_refused(value):
    model = trained([{"v": value}] * 2, "ab")
    assert model.score({"v": value}).keys() == {"a", "b"}
    model.forget({"v": value}, "a")
    assert model.classes == {"b": 1}


def test_an_embedding_that_fits_in_memory_only_as_plain_numbers_is_learned_so():
    chance = random.Random(0)
    assert trained([{"v": vector(chance, it, 384)} for it in (0, 1) * 5], "ab" * 5, memory_limit="1MB").trained == 10


def test_merged_models_do_not_take_their_anchors_for_evidence():
    def part(label, count):
        return [
            {"lat": chance.gauss(48.85, 0.05), "hint": label if chance.random() < 0.8 else "?"} for _ in range(count)
        ]

    chance = random.Random(0)
    model = trained(part("x", 1000), "x" * 1000)
    model.merge(trained(part("y", 1000), "y" * 1000))
    assert model.score({"lat": 48.86, "hint": "?"})["x"] == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("seed", range(5))
def test_the_spelling_of_random_ids_does_not_keep_a_weight_by_chance(seed):
    chance, (items, labels) = random.Random(seed), messages(5000, seed)
    model = trained([it | {"id": f"{chance.getrandbits(128):x}"} for it in items], labels)
    members, columns = state_of(model)
    is_ids = columns["groups.field"] == members["fields"].index("id")
    (weight,) = columns["groups.weight.average"][is_ids & (columns["groups.kind"] == N_GRAMS)]
    assert weight < MIN_EARNED_WEIGHT
