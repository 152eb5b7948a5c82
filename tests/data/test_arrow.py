import pyarrow as pa
import pytest

from whichway.data.arrow import words_from_arrow


@pytest.mark.parametrize(
    "words", [[], ["a"], ["", ""], ["a", "a", "b"], ["a", None, "a"], [None, "a"], [None, None]]
)
def test_words_come_back_as_they_were(words):
    column = pa.chunked_array([words[:1], words[1:]], pa.string())
    assert words_from_arrow(column).tolist() == words
