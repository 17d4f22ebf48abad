import copy
import json
import os
import pickle
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import covary
from helpers import (
    MAKERS,
    any_factors,
    assert_same_scores,
    blobs,
    each_estimator,
    run_python,
    scores,
)

pytestmark = any_factors
SAVED = Path(__file__).parents[1] / "saved"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files and limits")


def sealed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modèle.covary"


@each_estimator
def test_round_trips_reproduce_every_score(make, path):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=["é", "", "a\0b", "d", "e"])
    model = make().fit(frame[:60], y[:60])
    model.save(path)
    copies = [covary.load(str(path)), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    for other in copies:
        assert type(other) is type(model)
        assert other.get_params() == model.get_params()
        assert_array_equal(other.feature_names_in_, frame.columns)
        assert_same_scores(scores(other, X), scores(model, X))
        assert repr(other.summary()) == repr(model.summary())
    assert path.read_bytes() in pickle.dumps(model)
    if not hasattr(model, "partial_fit"):
        return
    model.partial_fit(X[60:], y[60:])
    for other in copies:
        assert_same_scores(scores(other.partial_fit(X[60:], y[60:]), X), scores(model, X))


@pytest.mark.parametrize(
    "name", ["pca", "lda", "qda", "probabilistic_pca", "factor_analysis", "cca"]
)
def test_a_stream_can_be_saved_before_it_determines_a_model(name, path):
    X, y = blobs()
    classes = {"classes": [0, 1, 2]} if name.endswith("da") else {}
    MAKERS[name]().partial_fit(X[:1], y[:1], **classes).save(path)
    model = covary.load(path).partial_fit(X[1:], y[1:])
    assert_same_scores(scores(model, X), scores(MAKERS[name]().fit(X, y), X), 1e-9)


@pytest.mark.parametrize("file", sorted(SAVED.glob("*.covary")), ids=lambda file: file.name)
def test_files_of_every_format_version_keep_opening(file):
    record = json.loads(file.with_suffix(".json").read_text())
    found = scores(covary.load(file), np.array(record.pop("X")))
    assert_same_scores({name: found[name] for name in record}, record, 1e-12)


def test_parameters_that_are_not_data_revert_to_their_defaults(path):
    X, _ = blobs()
    covary.KMeans(3, init=X[:3], random_state=np.random.RandomState(0)).fit(X).save(path)
    loaded = covary.load(path)
    assert (loaded.random_state, loaded.init) == (None, X[:3].tolist())


def test_wide_models_hold_no_training_row():
    X, y = blobs(12, 40)
    for model in (covary.PCA(2), covary.LinearDiscriminantAnalysis(shrinkage=0.5)):
        root = model.partial_fit(X, y)._model.field("moments.scatter.cells")
        means = [X.mean(axis=0), *(X[y == label].mean(axis=0) for label in range(3))]
        rows = np.vstack([X - mean for mean in means])
        assert np.abs(np.corrcoef(root, rows)[: len(root), len(root) :]).max() < 0.999


@each_estimator
def test_damage_is_a_clear_error(make, path):
    make().fit(*blobs()).save(path)
    whole = path.read_bytes()
    assert whole == sealed(whole[:-4])
    for place in range(0, len(whole), 37):
        flipped = whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damage|not a covary model"):
                covary.load(path)


@each_estimator
def test_damage_behind_a_valid_checksum_never_crashes(make, path, rng):
    X, y = blobs(12, 3)
    make().fit(X, y).save(path)
    body, refused = path.read_bytes()[:-4], 0
    for place in range(len(body)):
        path.write_bytes(sealed(body[:place] + rng.bytes(1) + body[place + 1 :]))
        try:
            scores(covary.load(path), X)
        except ValueError:
            refused += 1
    assert 0 < refused < len(body)


def test_a_newer_file_says_so(path):
    covary.PCA().fit(blobs()[0]).save(path)
    body = bytearray(path.read_bytes()[:-4])
    body[8] += 1
    path.write_bytes(sealed(body))
    with pytest.raises(ValueError, match="format version 2, from a newer covary"):
        covary.load(path)


def test_system_errors_name_the_path(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        covary.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        covary.PCA().fit(blobs()[0]).save(tmp_path / "absent" / "model")
    with pytest.raises(covary.NotFittedError):
        covary.PCA().save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@posix_only
def test_a_failed_save_leaves_the_earlier_file_whole(path):
    path.write_bytes(b"earlier")
    result = run_python(
        f"""
        import resource, covary
        model = covary.PCA().fit(covary.datasets.load_landsat().data)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        model.save({str(path)!r})
        """,
        check=False,
    )
    assert "OSError" in result.stderr
    assert path.read_bytes() == b"earlier"
    assert list(path.parent.iterdir()) == [path]


@posix_only
def test_saving_keeps_links_and_permissions(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    covary.PCA().fit(blobs()[0]).save(link)
    assert link.is_symlink()
    assert os.stat(path).st_mode & 0o777 == 0o600
    assert covary.load(path).n_components_ == 5
