"""Options that several commands share."""

Names = list[str] | None


def split_at_commas(names: Names) -> list[str]:
    return [name.strip() for given in names or () for name in given.split(",") if name.strip()]
