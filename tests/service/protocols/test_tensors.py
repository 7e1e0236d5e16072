import struct

import numpy as np
import pytest

from service.protocols.tensors import Tensor


@pytest.mark.parametrize(
    ("datatype", "data", "expected"),
    [
        ("FP64", [1, None, 2.5, 2**64], [1, np.nan, 2.5, 2.0**64]),
        ("FP64", [[1, 2], [3, 4]], [1, 2, 3, 4]),
        ("FP32", struct.pack("<4f", 0.5, np.nan, -3, 2**-140), [0.5, np.nan, -3, 2**-140]),
        ("UINT64", struct.pack("<4Q", 0, 1, 2**53 + 1, 2**64 - 1), [0, 1, 2.0**53, 2.0**64]),
        ("FP64", [1, True, 3, 4], None),
        ("FP64", [1, "2", 3, 4], None),
        ("FP64", [1, [2], 3, 4], None),
        ("FP64", [1, 10**400, 3, 4], None),
        ("FP16", struct.pack("<4e", 1, np.inf, 3, 4), None),
        ("BOOL", b"\0\1\0\1", None),
    ],
)
def test_only_plain_numbers_skip_the_reading_of_each_cell(datatype, data, expected):
    numbers = Tensor("x", [2, 2], datatype, data if isinstance(data, list) else memoryview(data)).numbers
    np.testing.assert_array_equal(numbers, expected, strict=False)
    assert (numbers is None) == (expected is None)
