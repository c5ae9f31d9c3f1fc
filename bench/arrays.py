"""Names for the arrays that the benchmarks pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Random = np.random.Generator
Figures = dict[str, float]
Truth = dict[str, Array]
