import functools

import pytest

from tests.batches.data import build, random_events, random_people, spec_of


@pytest.fixture(scope="session")
def dataset_of(tmp_path_factory):
    """The same random data under a scheme."""

    @functools.cache
    def make(scheme, file_format="arrow", **output):
        spec = spec_of(scheme, random_events(0), random_people(0), format=file_format, **output)
        return build(tmp_path_factory.mktemp(scheme) / "out", spec)

    return make
