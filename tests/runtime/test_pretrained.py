"""A failed download, from a hub that the test plays on loopback."""

import os
import subprocess
import sys

import pytest
from receivers import free_port, web_server

FETCH = """
from seewhy.runtime.pretrained import pretrained_weights
try:
    pretrained_weights("some/model", None, "give --weights")
except ValueError as error:
    print(error)
from huggingface_hub import constants
print(constants.HF_HUB_DISABLE_TELEMETRY)
"""


def fetched(home, hub, **variables):
    environment = {name: value for name, value in os.environ.items() if "HF_" not in name}
    environment |= {
        "HF_HOME": str(home),
        "HF_ENDPOINT": f"http://{hub}",
        "NO_PROXY": "127.0.0.1",
        **variables,
    }
    return subprocess.check_output([sys.executable, "-c", FETCH], env=environment, text=True).splitlines()


@pytest.mark.slow
def test_a_failed_download_names_its_cause_and_the_hub_is_told_nothing(tmp_path):
    message, is_quiet = fetched(tmp_path, f"127.0.0.1:{free_port()}")
    assert "refused" in message
    assert message.endswith("; give --weights")
    assert is_quiet == "True"
    with web_server() as server:  # which knows no HEAD
        assert "501" in fetched(tmp_path, server.address)[0]
        assert "offline" in fetched(tmp_path, server.address, HF_HUB_OFFLINE="1")[0]
