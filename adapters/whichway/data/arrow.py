"""NumPy columns as Arrow ones, and back."""

import pyarrow as pa
import pyarrow.compute as pc

from whichway_core import Array


def to_arrow(column: Array | pa.Array) -> pa.Array:
    """NaN becomes null, which a text table leaves empty. A 2-D array becomes a list a row."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if column.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(column.ravel(), column.shape[1])
    if column.dtype != object:
        return pa.array(column, from_pandas=True)
    try:
        return pa.array(column, pa.string(), from_pandas=True)
    except pa.ArrowTypeError:  # A plugin's labels need not be strings.
        return pa.array(map(str, column), pa.string())


def from_arrow(column: pa.Array | pa.ChunkedArray) -> Array:
    if pa.types.is_fixed_size_list(column.type):
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return from_arrow(whole.flatten()).reshape(len(column), column.type.list_size)
    array: Array = column.to_numpy(zero_copy_only=False)
    return array


def words_from_arrow(column: pa.ChunkedArray) -> Array:
    """`from_arrow` for text that takes few values, each of which then exists only once."""
    whole = column.combine_chunks()
    if not len(whole) or pc.all(pc.equal(whole, whole[0]), skip_nulls=False).as_py():
        return from_arrow(whole[:1]).repeat(len(whole))
    coded = whole.dictionary_encode(null_encoding="encode")
    words: Array = from_arrow(coded.dictionary)[coded.indices.to_numpy()]
    return words
