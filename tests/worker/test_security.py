"""TLS, mutual TLS, SASL and ACLs on a real broker, with the same settings for both clients."""

import subprocess

import pytest
from confluent_kafka.admin import AclBinding

from tests.support.brokers import own_broker
from tests.support.events import labelled, questions
from tests.support.needs import program
from tests.support.site import Site
from tests.support.waiting import free_port, wait_for

PASSWORD = "correct-horse"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL"}
# As docs/operations.md lists them.
ACLS = [
    ("TOPIC", "train", "READ"),
    ("TOPIC", "score", "READ"),
    ("TOPIC", "output", "WRITE"),
    ("TOPIC", "dead_letter", "WRITE"),
    ("GROUP", None, "READ"),
    ("TRANSACTIONAL_ID", None, "WRITE"),
]


def make_certificates(folder):
    def issue(name, *options):
        request = ["req", "-x509", "-newkey", "rsa:2048", "-days", "2", "-subj", f"/CN={name}"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([program("openssl"), *request, *files, *options], cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    issue("ca", "-nodes")
    issue("stranger", "-nodes")
    issue("broker", "-nodes", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    issue("client", "-passout", f"pass:{PASSWORD}", *signed)
    (folder / "keystore.pem").write_text((folder / "broker.key").read_text() + (folder / "broker.pem").read_text())
    (folder / "password").write_text(PASSWORD + "\n")


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, ports = tmp_path_factory.mktemp("secured"), {name: free_port() for name in LISTENERS}
    make_certificates(folder)
    module = "org.apache.kafka.common.security"
    user = f'user_worker="{PASSWORD}"'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": f"{module}.plain.PlainLoginModule required {user};",
        "listener.name.login.scram-sha-256.sasl.jaas.config": f"{module}.scram.ScramLoginModule required;",
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{module}.scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:CN=client",
    }
    users = [f"--add-scram=SCRAM-SHA-{bits}=[name=worker,password={PASSWORD}]" for bits in (256, 512)]
    listeners = {name: (protocol, ports[name]) for name, protocol in LISTENERS.items()}
    with own_broker(folder, properties=properties, listeners=listeners, format_arguments=users) as kafka:
        yield kafka, folder, ports


@pytest.fixture
def site(secured, tmp_path, client):
    with Site(secured[0].bootstrap, tmp_path, kafka__client=client) as site:
        yield site.create()


def through(secured, listener, host="127.0.0.1", **settings):
    _, folder, ports = secured
    usual = {
        "bootstrap_servers": f"{host}:{ports[listener]}",
        "security_protocol": LISTENERS[listener],
        "ssl_cafile": folder / "ca.pem",
    }
    return {f"kafka__{key}": value for key, value in (usual | settings).items() if value is not None}


def allow(site):
    bindings = [
        AclBinding(
            kind,
            site.topics.get(stream, site.group),
            "PREFIXED" if kind == "TRANSACTIONAL_ID" else "LITERAL",
            "User:worker",
            "*",
            operation,
            "ALLOW",
        )
        for kind, stream, operation in ACLS
    ]
    for future in site.admin.create_acls(bindings).values():
        future.result()


def test_the_worker_does_its_job_with_each_kind_of_security(secured, site, client):
    folder = secured[1]
    login = {"sasl_username": "worker", "sasl_password_file": folder / "password"}
    guarantee = "exactly-once" if client == "librdkafka" else "at-least-once"
    assert "ACLs do not allow" in site.run("check", **through(secured, "LOGIN", **login)).stdout
    allow(site)
    wait_for(lambda: site.run("check", **through(secured, "LOGIN", **login)).returncode == 0, "the ACLs")
    site.send("train", [*labelled(50), b"junk"])
    ways = [
        through(secured, "TLS"),
        through(
            secured,
            "MUTUAL",
            ssl_certfile=folder / "client.pem",
            ssl_keyfile=folder / "client.key",
            ssl_password=PASSWORD,
        ),
        through(secured, "LOGIN", **login, guarantee=guarantee),
        through(secured, "LOGIN", **login, sasl_mechanism="SCRAM-SHA-256"),
        through(secured, "LOGIN", **login, sasl_mechanism="SCRAM-SHA-512"),
    ]
    for number, settings in enumerate(ways):
        site.send("score", questions(1))
        worker = site.worker(**settings)
        site.results(number + 1)
        assert PASSWORD not in worker.log + worker.get("/metrics")[1]
        worker.stop()


def test_what_cannot_be_verified_is_refused_with_the_cause(secured, site):
    refusals = [
        (through(secured, "TLS", ssl_cafile=secured[1] / "stranger.pem"), "certificate verify failed"),
        (through(secured, "TLS", ssl_cafile=None), "certificate verify failed"),
        (through(secured, "TLS", host="localhost"), "certificate verify failed"),
        (through(secured, "MUTUAL"), "kafka.s"),
        (through(secured, "LOGIN", sasl_username="worker", sasl_password="wrong-horse"), "cannot log in"),
    ]
    workers = [(site.worker(kafka__startup_timeout="1s", **settings), cause) for settings, cause in refusals]
    for worker, cause in workers:
        assert cause in worker.failure()
        assert "horse" not in worker.log
    assert site.run("check", **through(secured, "TLS", host="localhost", ssl_check_hostname=False)).returncode == 0
