import pytest

import whichway as ww


@pytest.mark.parametrize("column", ["id", "donor"])
def test_a_subset_of_named_people_names_nobody_in_the_results(files, column):
    table = files.folder / "samples.csv"
    head, *rows = table.read_text().splitlines()
    rows = [f"{row},id{number // 20}0,{'FM'[number % 2]}" for number, row in enumerate(rows)]
    table.write_text("\n".join([f"{head},donor,sex", *rows]))
    listed = [f"id{i}" for i in (range(20, 90) if column == "id" else (20, 30, 40))]
    study, subset = files.quick_study(), f"subset = {{ {column} = {listed}, sex = 'F' }}"
    text = study.read_text().replace("[genes]", f"groups = false\n{subset}\n[genes]")
    study.write_text(f"{text}\n[[analyses]]\nname = 'again'\nphenotype = 'bp'\n{subset}\n")
    result = ww.run(study)
    assert result.record["phenotypes"]["bp"]["subset"][1] == "sex = F"
    assert result.record["study"]["samples"]["subset"]["sex"] == ["F"]
    for name in ("run.json", "report.html"):
        shared = (files.results / name).read_text()
        assert f"{column} in a list of {len(listed)}" in shared
        assert "id30" not in shared


def test_ids_that_do_not_join_are_named_only_in_private(files):
    table = files.folder / "samples.csv"
    table.write_text(table.read_text().replace("id17,", "stranger,") + "id33,0.5,0.5\n")
    study = files.quick_study()
    study.write_text(study.read_text().replace("[genes]", 'repeats = "first"\n[genes]'))
    result = ww.run(study)
    reasons = {"id17": "only_in_matrix", "stranger": "only_in_table", "id33": "repeated"}
    assert dict(result.table("unmatched").to_numpy()) == reasons
    for name in reasons:
        written = (path for path in files.results.rglob("*") if path.is_file())
        naming = {path.parent.name for path in written if name.encode() in path.read_bytes()}
        assert naming == {"private"}
