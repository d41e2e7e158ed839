import subprocess

import pytest

from semitones_store.queue import QUICK, Queue
from semitones_store.settings import Settings
from tests.servers import Redis, free_port


@pytest.fixture(scope="module")
def tls_broker(tmp_path_factory):
    """The port of a Redis with a self-signed certificate for 127.0.0.1, and that certificate."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(
        [*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True, capture_output=True
    )
    server = Redis()
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    server.start("--tls-port", str(port), "--tls-auth-clients", "no", *files)
    yield port, certificate
    server.stop()


@pytest.mark.parametrize(
    ("host", "query", "connects"),
    [
        ("127.0.0.1", "", False),
        ("127.0.0.1", "?ssl_ca_certs={certificate}", True),
        ("localhost", "?ssl_ca_certs={certificate}", False),
        ("localhost", "?ssl_cert_reqs=none", True),
    ],
)
def test_rediss_checks_the_certificate_and_its_name(tls_broker, host, query, connects):
    port, certificate = tls_broker
    url = f"rediss://{host}:{port}/0{query.format(certificate=certificate)}"
    assert (Queue(Settings(broker_url=url)).lengths() is not None) == connects


@pytest.mark.parametrize("variable", ["CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"])
def test_celerys_own_variables_change_nothing(redis_server, monkeypatch, variable):
    ours, theirs = redis_server.new_url(), redis_server.new_url()
    monkeypatch.setenv(variable, theirs)
    assert Queue(Settings(broker_url=ours)).wake(QUICK)
    monkeypatch.delenv(variable, raising=False)
    assert [Queue(Settings(broker_url=url)).lengths()[QUICK] for url in (ours, theirs)] == [1, 0]
