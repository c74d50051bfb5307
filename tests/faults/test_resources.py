"""Memory, sockets and threads stay bounded, whatever is sent and however long Kafka is away."""

import json
import random
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.faults.fleet import MODES
from tests.support.brokers import own_broker
from tests.support.events import labelled, questions
from tests.support.site import Site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

MEMORY_LIMIT = 32_000_000
ALLOWANCE = 300_000_000 + 2 * MEMORY_LIMIT  # as the docs give it
OUTAGE_SECONDS, WINDOW_SECONDS = 600, 120


def status(worker, name):
    lines = Path(f"/proc/{worker.process.pid}/status").read_text().splitlines()
    return next(int(it.split()[1]) for it in lines if it.startswith(f"{name}:"))


def check_peak_memory(site, events):
    """The site's training and scoring topics each hold `events`, after 100 small labelled ones."""
    worker = site.worker(model__memory_limit=MEMORY_LIMIT)
    worker.wait_until(lambda: site.committed() == events, "every commit", 280)
    assert worker.metric("events_total", stream="train") == 100 + events
    peak = status(worker, "VmHWM") * 1024
    print(f"\npeak memory: {peak / 1e6:.0f} MB of {ALLOWANCE / 1e6:.0f} MB")
    assert peak <= ALLOWANCE


def send_to_both(site, values, **producer_config):
    site.create(train=16, score=16).send("train", labelled(100))
    producer = site.producer(**producer_config)
    for stream in ("train", "score"):
        for partition in range(16):
            site.send(stream, values, producer, partition=partition)
    return 16 * len(values)


@pytest.mark.long
def test_memory_stays_within_the_allowance_on_a_compressed_backlog(site):
    """The events shrink about forty times."""
    values = [json.dumps(it | {"context": "the same in every event, " * 24}).encode() for it in labelled(20_000)]
    check_peak_memory(site, send_to_both(site, values, **{"compression.type": "zstd", "linger.ms": 100}))


@pytest.mark.long
@pytest.mark.parametrize("kind", ["empty objects", "text", "too many words", "junk"])
def test_memory_stays_within_the_allowance_on_a_flood_of_the_largest_events(site, kind):
    value = {
        "empty objects": b'{"label":"ham","features":{"a":[' + b",".join([b"{}"] * 333_000) + b"]}}",
        "text": b'{"label":"ham","features":{"a":"' + b"something " * 99_999 + b'"}}',
        "too many words": b'{"label":"ham","features":{"a":"' + b"word " * 200_000 + b'"}}',
        "junk": b"x" * 1_000_000,  # each comes back whole, as a dead letter
    }[kind]
    check_peak_memory(site, send_to_both(site, [value] * 12))


def test_refused_events_do_not_stay_in_memory(one_site):
    check_peak_memory(one_site, send_to_both(one_site, [b"x" * 1_000_000] * 6))


def test_results_keep_coming_when_slow_events_follow_fast_ones(one_site):
    """Large events against 1,000 classes. The count of results must be seen to rise in steps."""
    chance, words = random.Random(0), [f"w{it}" for it in range(2000)]

    def event(length, **more):
        return {"features": {"text": " ".join(chance.choices(words, k=length))}} | more

    one_site.create().send("train", [event(10, label=f"class {it % 1000}") for it in range(2000)])
    worker = one_site.worker().ready()
    slow = [json.dumps(event(10_000)).encode()] * 300
    worker.process.send_signal(signal.SIGSTOP)
    one_site.send("score", [b'{"features":{}}'] * 4000 + slow, one_site.producer(**{"compression.type": "zstd"}))
    worker.process.send_signal(signal.SIGCONT)
    seen = set()

    def has_finished():
        assert worker.get("/healthz")[0] == 200
        seen.add(scored := worker.metric("events_total", outcome="scored"))
        return scored == 4300

    worker.wait_until(has_finished, "every result", 200)
    assert len({it for it in seen if it > 4000}) >= 3


@pytest.mark.long
def test_ten_minutes_without_kafka_leak_no_sockets_or_threads(tmp_path):
    def peaks():
        """Of each worker's open files and threads, over one window."""
        end, samples = time.monotonic() + WINDOW_SECONDS, []
        while time.monotonic() < end:
            samples.append(
                [(len(list(Path(f"/proc/{it.process.pid}/fd").iterdir())), status(it, "Threads")) for it in workers]
            )
            time.sleep(0.5)
        return [tuple(map(max, zip(*it, strict=True))) for it in zip(*samples, strict=True)]

    with own_broker(tmp_path) as kafka, ExitStack() as stack:
        sites = []
        for client, guarantee in MODES:
            site = Site(
                kafka.bootstrap, tmp_path / f"{client}-{guarantee}", kafka__client=client, kafka__guarantee=guarantee
            )
            site.folder.mkdir()
            sites.append(stack.enter_context(site).create())
            site.send("train", labelled(100))
            site.send("score", questions(1000) * 100)
        workers = [it.worker(output__explain=1) for it in sites]
        for worker in workers:  # so that the outage finds them with work in hand
            worker.wait_until(lambda: worker.metric("events_total", outcome="scored"), "scoring")  # noqa: B023
            worker.process.send_signal(signal.SIGSTOP)
        kafka.stop(signal.SIGKILL)
        for worker in workers:
            worker.process.send_signal(signal.SIGCONT)
        windows = [peaks() for _ in range(OUTAGE_SECONDS // WINDOW_SECONDS)]
        kafka.start()
        for mode, worker, site, used in zip(MODES, workers, sites, zip(*windows, strict=True), strict=True):
            print(f"\n{', '.join(mode)}: the most files and threads in each {WINDOW_SECONDS} s: {used}")
            worker.ready().wait_until(lambda: site.committed() == 100_000, "every commit", 300)  # noqa: B023
            # The first window has the clients from before the outage.
            # The margin is for connection attempts and this test's requests, which a sample may meet or miss.
            assert all(last <= first + 3 for first, last in zip(used[1], used[-1], strict=True))
            assert all(files < 64 for files, _ in used)
