"""Names for the array types that kernels take."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]
Floats = NDArray[np.floating[Any]]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]

Scalar = TypeVar("Scalar", bound=np.generic)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """A plain read-only view, so that numba compiles once for mapped and in-memory arrays."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
