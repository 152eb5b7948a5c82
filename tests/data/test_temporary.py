import subprocess
import sys

from whichway.data.temporary import temporary_folder

DIES = """
import os, pathlib, sys
from whichway.data.temporary import temporary_folder
with temporary_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "values").touch()
    os._exit(0)
"""


def test_a_killed_process_s_folder_is_removed_and_a_living_one_s_is_not(tmp_path):
    (own := tmp_path / "own").mkdir()
    with temporary_folder(tmp_path) as living:
        subprocess.run([sys.executable, "-c", DIES, tmp_path], check=True)
        assert len(list(tmp_path.glob("*/values"))) == 1
        with temporary_folder(tmp_path) as new:
            assert set(tmp_path.iterdir()) == {own, living, new}
    assert list(tmp_path.iterdir()) == [own]
