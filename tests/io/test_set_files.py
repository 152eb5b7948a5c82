import pytest

from whichway.io.sets import read_sets
from whichway_core import InputError


def test_a_set_is_one_however_its_name_was_typed(write):
    names = ["Café au lait", "cafe\u0301 au lait", "Café\xa0au  lait"]
    path = write("set,gene\n" + "".join(f"{name},G{k}\n" for k, name in enumerate(names)))
    assert read_sets([path])[0].members["set"].tolist() == [names[0]] * 3


@pytest.mark.parametrize(
    "text", ["My sets\n\nA \tabout\tG1\t G2\t\n", 'A,"about, it",G1,G2,\n', "A;;G1;G2\n;;;\n"]
)
def test_a_gmt_as_a_spreadsheet_saves_it(text, write):
    members = read_sets([write(text, "sets.gmt")])[0].members
    assert members.values.tolist() == [["A", "G1"], ["A", "G2"]]


@pytest.mark.parametrize("text", ["#\nA about G1 G2\n", "A\tabout\tG1\nB about G2\n"])
def test_a_gmt_line_with_only_spaces_is_refused(text, write):
    with pytest.raises(InputError, match=r"line 2: .* no tab"):
        read_sets([write(text, "sets.gmt")])
