"""Names for the array types used throughout."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]
Labels: TypeAlias = NDArray[Any]  # of str
Sparse: TypeAlias = Any  # a scipy.sparse array
