import os
import re
import signal
import subprocess
import sys

import pytest

import whichway as ww

IN_SMALL_PARTS = """
from whichway.data import arrays
arrays.PART_CELLS = 1_200
import whichway.__main__
"""


def fail_at_the_end(study, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("whichway.study.folder.documents", lambda result: 1 / 0)
        ww.run(study)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_to_the_same_tables(files, number):
    study = files.watched_study()
    (files.folder / "die").write_text(str(int(number)))
    killed = subprocess.run(
        [sys.executable, "-c", IN_SMALL_PARTS, "run", study], capture_output=True
    )
    assert killed.returncode in (-signal.SIGKILL, 130)
    assert b"Traceback" not in killed.stderr
    assert not files.tables()
    files.sites_scored()
    ww.run(study)
    resumed, scored = files.tables(), files.sites_scored()
    ww.run(study)
    assert files.tables() == resumed
    assert scored < files.sites_scored()


def test_a_damaged_block_is_computed_again(files, monkeypatch):
    study = files.watched_study()
    ww.run(study)
    undisturbed = files.tables()
    fail_at_the_end(study, monkeypatch)
    (block,) = files.results.rglob("*-sites0-2.parquet")
    block.write_bytes(block.read_bytes()[:-40])
    files.sites_scored()
    ww.run(study)
    assert files.sites_scored() in range(2, 30)
    assert files.tables() == undisturbed


@pytest.mark.parametrize("changed", ["samples.csv", "mine.py", "seed"])
def test_a_change_discards_the_saved_blocks(files, monkeypatch, changed):
    study = files.watched_study()
    fail_at_the_end(study, monkeypatch)
    everything = files.sites_scored()
    if changed == "seed":
        files.watched_study("seed = 3")
    else:
        path = files.folder / changed
        stamp = path.stat()
        path.write_text(path.read_text().replace(".9", ".8"))
        os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    ww.run(study)
    assert files.sites_scored() == everything


def test_a_mistake_exits_2_with_one_message(files):
    study = files.study(association='statistic = "spectrall"')
    failed = subprocess.run(
        [sys.executable, "-m", "whichway", "run", study], capture_output=True, text=True
    )
    assert failed.returncode == 2
    assert failed.stderr.count("\n") == 1
    assert "Did you mean 'spectral'?" in failed.stderr


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("import sys; sys.exit()", "failed to load: SystemExit"),
        ("Watched.score = lambda *_: __import__('sys').exit()", "'watched'.*SystemExit"),
        ("Watched.score = lambda *_: np.empty(2**60, 'b')", "not enough memory"),
    ],
)
def test_a_plugin_that_exits_or_exhausts_memory_is_an_error(files, line, said):
    with (files.folder / "mine.py").open("a") as plugin:
        plugin.write(line)
    command = [sys.executable, "-m", "whichway", "run", files.watched_study()]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n")) == (2, 1)
    assert re.search(said, failed.stderr)
