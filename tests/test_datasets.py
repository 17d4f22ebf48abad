import numpy as np
import pytest
import sklearn.datasets
from numpy.testing import assert_array_equal

from covary import datasets


def test_breast_cancer_equals_sklearns():
    ours, theirs = datasets.load_breast_cancer(), sklearn.datasets.load_breast_cancer()
    for name in ("data", "target", "feature_names", "target_names"):
        assert_array_equal(ours[name], theirs[name])
    frames = (
        module.load_breast_cancer(as_frame=True).frame for module in (datasets, sklearn.datasets)
    )
    assert next(frames).equals(next(frames))


def test_landsat(landsat, landsat_test):
    whole = datasets.load_landsat()
    assert (landsat[0].shape, landsat_test[0].shape) == ((4435, 36), (2000, 36))
    assert_array_equal(whole.data, np.vstack([landsat[0], landsat_test[0]]))
    assert_array_equal(np.bincount(whole.target), [1533, 703, 1358, 626, 707, 1508])
    assert "CC BY 4.0" in whole.DESCR
    with pytest.raises(ValueError, match="subset must be"):
        datasets.load_landsat(subset="validation")
