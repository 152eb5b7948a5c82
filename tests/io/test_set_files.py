from whichway.io.sets import read_sets


def test_a_set_is_one_however_its_name_was_typed(write):
    names = ["Café au lait", "cafe\u0301 au lait", "Café\xa0au  lait"]
    path = write("set,gene\n" + "".join(f"{name},G{k}\n" for k, name in enumerate(names)))
    assert read_sets([path])[0].members["set"].tolist() == [names[0]] * 3
