"""What goes wrong for a new user is told in a message that says what to do."""

import signal
import socket

import pytest

from apps.devstack.services import free_port
from formation.cli import new_secrets
from tests.devstack.running import Dev, manage


def refusal(result):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


@pytest.mark.parametrize(("arguments", "expected"), [(["--version"], "Formation"), (["help"], "migrate")])
def test_help_and_version_need_no_settings(tmp_path, arguments, expected):
    result = manage(tmp_path, *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    assert expected in result.stdout


@pytest.mark.parametrize("missing", ["DATABASE_URL", "SECRET_KEY", "FORMATION_ENCRYPTION_KEYS"])
def test_a_missing_setting_is_named(tmp_path, missing):
    variables = {"DATABASE_URL": "postgres:///unused", **new_secrets(), missing: ""}
    assert f"{missing} is not set" in refusal(manage(tmp_path, "serve", **variables))


def test_a_taken_port_suggests_another(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = str(holder.getsockname()[1])
        message = refusal(manage(tmp_path, "dev", "--port", port))
    assert f"port {port}" in message
    assert "--port" in message


def test_no_network_names_the_proxy_and_the_mirror(tmp_path):
    mirror = {
        "FORMATION_CACHE_DIR": str(tmp_path / "cache"),
        "FORMATION_CONDA_CHANNEL": f"http://127.0.0.1:{free_port()}/conda-forge",
    }
    message = refusal(manage(tmp_path, "dev", "--port", "0", **mirror))
    assert "Could not download" in message
    assert "HTTPS_PROXY" in message


def test_ctrl_c_ends_the_download_and_says_how_to_resume(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_mirror:
        silent_mirror.settimeout(60)
        mirror = {
            "FORMATION_CACHE_DIR": str(tmp_path / "cache"),
            "FORMATION_CONDA_CHANNEL": f"http://127.0.0.1:{silent_mirror.getsockname()[1]}/conda-forge",
        }
        with Dev(tmp_path, **mirror) as dev, silent_mirror.accept()[0]:
            dev.process.send_signal(signal.SIGINT)
            dev.process.wait(30)
    assert "Run the same command again" in dev.output
    assert "Traceback" not in dev.output
    assert not list(tmp_path.glob("cache/*/.finished"))
