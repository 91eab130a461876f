"""Array types by dtype. Kernels compile once for each dtype, and the model file checks against these."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
Bools = np.ndarray[Any, np.dtype[np.bool_]]
Floats = np.ndarray[Any, np.dtype[np.float64]]
Float32s = np.ndarray[Any, np.dtype[np.float32]]
Ints = np.ndarray[Any, np.dtype[np.int64]]
Int32s = np.ndarray[Any, np.dtype[np.int32]]
UInt8s = np.ndarray[Any, np.dtype[np.uint8]]
UInt16s = np.ndarray[Any, np.dtype[np.uint16]]
UInt32s = np.ndarray[Any, np.dtype[np.uint32]]
UInt64s = np.ndarray[Any, np.dtype[np.uint64]]
