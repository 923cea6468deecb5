"""TACTUS_WASM_BUILD names a build for WebAssembly. Without it, these tests skip."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def wasm_build():
    if "TACTUS_WASM_BUILD" not in os.environ:
        pytest.skip("there is no build for WebAssembly: see `.ci/run wasm web`")
    return Path(os.environ["TACTUS_WASM_BUILD"]).resolve()
