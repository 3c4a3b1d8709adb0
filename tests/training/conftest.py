import os
import socket

import pytest
import torch

from tests.batches.data import build, random_events, random_people, spec_of

# The models are tiny, and on a busy machine torch's threads mostly wait for each other.
torch.set_num_threads(1)

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")


@pytest.fixture(scope="session")
def ten(tmp_path_factory):
    return build(
        tmp_path_factory.mktemp("ten") / "out",
        spec_of("kvt", random_events(0, 10), random_people(0, 10)),
    )


@pytest.fixture
def port(monkeypatch):
    """A free one on 127.0.0.1, for ranks to meet at."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]
