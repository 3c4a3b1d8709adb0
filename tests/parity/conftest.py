"""These tests need the environment that `make parity` makes, and are not collected without it."""

from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("fastpragma") else ["test_*.py"]
