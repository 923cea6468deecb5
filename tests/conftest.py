"""Fixtures for every Python test: the built programs, and the outside test data."""

import math
import os
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_collection_modifyitems(items):
    """A slow build takes the share $TACTUS_TRIALS of each test's cases, evenly."""
    share = float(os.environ.get("TACTUS_TRIALS", "1"))
    seen = Counter()

    def is_taken(item):
        test = item.nodeid.partition("[")[0]
        seen[test] += 1
        return math.ceil(seen[test] * share) > math.ceil((seen[test] - 1) * share)

    items[:] = filter(is_taken, items)


@pytest.fixture(scope="session")
def programs():
    """The folder of built programs."""
    return Path(os.environ.get("TACTUS_BUILD", ROOT / "build" / "dev")).resolve() / "bin"


@pytest.fixture(scope="session")
def tactus_path(programs):
    """The path of the command."""
    path = programs / "tactus"
    if not path.is_file():
        pytest.fail(f"{path} is missing: build it, and set TACTUS_BUILD to the build folder")
    return path


@pytest.fixture(scope="session")
def tactus(tactus_path):
    """tactus("run", model, status=0) runs the command, checks its status and returns the process.

    A status of None takes any. `env` adds to the environment; other keywords go to subprocess.run.
    """

    def run(*arguments, status=0, env=None, timeout=120, **keywords):
        done = subprocess.run(
            [tactus_path, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | (env or {}),
            timeout=timeout,
            check=False,
            **keywords,
        )
        assert status is None or done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder ../shared, whose data/ holds outside test files. Skips where it is absent."""
    path = ROOT.parent / "shared"
    if not (path / "data").is_dir():
        pytest.skip(f"the outside test data is not at {path}")
    return path


@pytest.fixture
def run_model(tactus, tmp_path_factory):
    """run_model(model, arrays, "--option") gives the outputs of `tactus run`, as arrays."""

    def run(model, inputs, *options):
        folder = tmp_path_factory.mktemp("run")
        paths = [folder / f"in{k}.npy" for k in range(len(inputs))]
        for path, array in zip(paths, inputs):
            np.save(path, array)
        tactus("run", model, *paths, "-o", folder / "out", *options)
        count = len(list((folder / "out").glob("*.npy")))
        return [np.load(folder / "out" / f"{k}.npy") for k in range(count)]

    return run
