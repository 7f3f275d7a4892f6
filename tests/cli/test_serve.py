"""Mistakes that `crmt serve` reports before it starts Ray."""

import os
import socket

import pytest


def test_a_port_in_use_is_named(run_crmt):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in run_crmt("serve", "--port", port, status=2).stderr


def test_a_missing_model_is_named(run_crmt, tmp_path):
    result = run_crmt("serve", "--port", 0, "--model", tmp_path / "absent", status=2)
    assert str(tmp_path / "absent") in result.stderr


@pytest.mark.parametrize("content", [b"\n", b"two words", b"caf\xe9"])
def test_an_unusable_token_file_is_refused(run_crmt, tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    result = run_crmt("serve", "--token-file", tmp_path / "token", status=2)
    assert f"{tmp_path / 'token'}: a token must be" in result.stderr


def test_an_empty_token_does_not_mean_an_open_server(run_crmt):
    result = run_crmt("serve", status=2, env=os.environ | {"CRMT_TOKEN": ""})
    assert "CRMT_TOKEN: a token must be" in result.stderr
