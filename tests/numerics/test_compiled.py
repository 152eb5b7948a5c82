import errno
import importlib
import os
import sys

import numba
import pytest

HELPER = """
from whichway_numerics.compiled import compiled

STEP = 1

@compiled
def moved(value):
    return value + STEP
"""
KERNEL = """
from whichway_numerics.compiled import compiled
import its_helper

@compiled
def kernel(value):
    return 10 * its_helper.moved(value)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports a kernel afresh, as a new run would, and calls it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "a_kernel.py").write_text(KERNEL)
    (tmp_path / "its_helper.py").write_text(HELPER)

    def fresh():
        try:
            return importlib.import_module("a_kernel").kernel(5)
        finally:
            del sys.modules["a_kernel"], sys.modules["its_helper"]

    return fresh


def cache_files(folder):
    return {file: file.stat().st_ino for file in folder.rglob("*.nb?")}


def test_a_second_run_uses_the_cache(run, tmp_path):
    assert run() == 60
    saved = cache_files(tmp_path)
    assert run() == 60
    assert len(saved) == 2
    assert cache_files(tmp_path) == saved


@pytest.mark.parametrize(("old", "new", "found"), [("= 1", "= 2", 70), ("+ STEP", "- STEP", 40)])
def test_a_change_to_what_a_kernel_calls_takes_effect(run, tmp_path, old, new, found):
    assert run() == 60
    (tmp_path / "its_helper.py").write_text(HELPER.replace(old, new))
    assert run() == found


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_cut_cache_file_is_replaced(run, tmp_path, ending, kept):
    run()
    (file,) = tmp_path.rglob(f"*.{ending}")
    os.truncate(file, kept)
    assert [run(), run()] == [60, 60]
    assert file.stat().st_size > 100


def test_a_full_disk_stops_nothing(run, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", refuse)
    assert run() == 60
    assert not cache_files(tmp_path)
