"""The refusal for a file that can be read in more than one way."""

from whichway_core import InputError


class UndecidedError(InputError):
    """The study must set `key`. `whichway init` writes `likeliest` there, as a guess."""

    def __init__(self, doubt: str, section: str, key: str, likeliest: str) -> None:
        super().__init__(f'{doubt} add {key} = "{likeliest}" to [{section}].')
        self.section, self.key, self.likeliest = section, key, likeliest
