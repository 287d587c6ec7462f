import os
from contextlib import closing

import numpy as np
import pytest

from tests.builders.dicom import write_series
from tests.builders.volumes import phantom
from tumorsense import ReadError
from tumorsense.app.decoding import GuardedAnalyzer
from tumorsense.readers.discovery.find import find_items
from tumorsense.readers.discovery.items import Item


class Fatal:
    """Ends the process that unpickles it, as a decoder's crash would."""

    def __reduce__(self):
        return os._exit, (139,)


def test_a_crash_costs_one_scan_and_the_next_is_read_as_ever(tmp_path, analyzer):
    for number in (1, 2):  # Two of one name, so that the model is asked.
        write_series(tmp_path, phantom(seed=number), SeriesNumber=number)
    (study,) = find_items([tmp_path])
    with closing(GuardedAnalyzer(None)) as guarded:
        with pytest.raises(ReadError, match=r"^bad\.dcm crashed the decoder"):
            guarded.analyze(Item("bad.dcm", "dicom", (Fatal(),)))
        assert guarded.analyze(study).scan.series == analyzer.analyze(study).scan.series
        np.testing.assert_array_equal(guarded.analyze(study, 1).scan.pixels, phantom(seed=1))
