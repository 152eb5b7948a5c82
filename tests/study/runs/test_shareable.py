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
