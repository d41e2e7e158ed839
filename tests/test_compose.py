"""The compose file's commands, variables and health checks, run as plain processes."""

import re
import subprocess
import sys
from pathlib import Path

import httpx
import yaml
from dotenv import dotenv_values

from tests.client import Api, expect
from tests.servers import eventually
from tests.stacks import SEMITONES, environment

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DEFAULTS = dotenv_values(ROOT / "compose.env")


def test_the_operators_file_overrides_every_setting():
    for service in (SERVICES["api"], SERVICES["worker"]):
        assert service["env_file"] == ["compose.env", {"path": "semitones.env", "required": False}]
        assert list(service["environment"]) == ["PGPASSWORD"]


def test_only_the_api_is_published_and_no_secret_has_a_default():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["api"]
    assert all("healthcheck" in service for service in SERVICES.values())
    assert SERVICES["postgres"]["environment"]["POSTGRES_PASSWORD"].startswith(
        "${POSTGRES_PASSWORD:?"
    )


def test_its_commands_run_the_main_job(new_stack, redis_server, postgres_server, simulated_h5ad):
    stack = new_stack()
    here = {
        r"^redis://redis:6379/0$": redis_server.new_url(),
        r"^postgresql://semitones@postgres:5432/semitones$": postgres_server.new_url(),
        r"^/data$": str(stack.data_dir),
        r"(^|(?<=127.0.0.1:))8000\b": str(stack.port),
        r"^0\.0\.0\.0$": "127.0.0.1",
    }

    def local(word):
        for pattern, replacement in here.items():
            word = re.sub(pattern, replacement, word)
        return word

    stack.launcher = ["env", f"FORWARDED_ALLOW_IPS={DEFAULTS['FORWARDED_ALLOW_IPS']}"]
    for name, value in DEFAULTS.items():
        if not name.startswith("SEMITONES_"):
            continue
        assert local(value) != value
        stack.settings[name.removeprefix("SEMITONES_").lower()] = local(value)

    def is_healthy(service):
        _, program, *arguments = map(local, SERVICES[service]["healthcheck"]["test"])
        command = [*{"python": [sys.executable], "semitones": SEMITONES}[program], *arguments]
        variables = environment(**stack.settings) | {"NO_PROXY": "127.0.0.1"}
        return subprocess.run(command, env=variables, capture_output=True).returncode == 0

    for service in ("api", "worker"):
        stack.spawn(*map(local, SERVICES[service]["command"]))
    api = stack.until("/readyz").client("lab")
    eventually(lambda: is_healthy("api") and is_healthy("worker"))
    job = api.run(dataset=api.ready(simulated_h5ad)["id"])
    assert api.rows(job, "markers")

    gateway = httpx.HTTPTransport(local_address="127.0.0.2")
    with Api(stack.url, transport=gateway, headers=api.headers) as proxy:
        proxy.headers["X-Forwarded-Proto"] = "https"
        assert expect(proxy.table(job, "markers", limit=1))["next"].startswith("https://")
