import gstools
import numpy as np
import pandas as pd
import pytest

from fishmodel.errors import InputError
from fishmodel.spatial import variogram
from fishmodel.spatial.covariance import SHAPES
from fishmodel.spatial.isotropy import Bootstrap, assess_isotropy, maity_sherman
from fishmodel.spatial.variogram import Variogram, fit_variogram, fit_variograms, site_pairs


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def test_meuse_matches_gstat(shared, rng):
    meuse = pd.read_csv(shared / "meuse" / "meuse.csv")
    empirical = site_pairs(meuse[["x", "y"]].to_numpy(float), np.log(meuse.zinc.to_numpy()), rng).variogram()
    model = fit_variogram(empirical, ("spherical",))
    assert (model.nugget, *model.sills, *model.ranges) == pytest.approx((0.05066, 0.59061, 897.0), rel=1e-4)


def test_colorado_matches_sptest(shared):
    data = pd.read_csv(shared / "isotropy" / "colorado_residuals.csv").to_numpy()
    blocks = pd.read_csv(shared / "isotropy" / "colorado_bootstrap_blocks.csv").to_numpy().reshape(100, 16, 5)
    bootstrap = Bootstrap((np.ptp(data[:, :2], axis=0) + 0.04) / 4, blocks[0, :, 1:3], blocks[:, :, 3:])
    lags = np.array([[0.6, 0], [0, 0.6], [0.45, 0.45], [-0.45, 0.45]])
    test = maity_sherman(data[:, :2], data[:, 2], lags, bootstrap)
    assert test.covariances == pytest.approx([0.048296, 0.335382, 0.197196, 0.292025], abs=1e-6)
    assert (test.statistic, test.p_value) == pytest.approx((7.6463, 0.021859), rel=1e-5)


@pytest.mark.parametrize("direction", [None, 0, 45, 90, 135])
def test_empirical_variograms_match_gstools(sites, rng, direction):
    values = rng.normal(size=len(sites))
    pairs = site_pairs(sites, values, rng)
    sector = {} if direction is None else {"angles": np.radians(90 - direction), "angles_tol": np.pi / 8}
    edges = np.linspace(0, pairs.cutoff, 16)
    _, expected, counts = gstools.vario_estimate(sites.T, values, edges, return_counts=True, **sector)
    np.testing.assert_allclose(pairs.variogram(direction).semivariance, expected)
    np.testing.assert_array_equal(pairs.variogram(direction).pairs, counts)


def test_shapes_match_gstools():
    lags = np.linspace(0, 2, 21)
    models = {
        "matern": gstools.Matern(nu=1, len_scale=8**-0.5),
        "spherical": gstools.Spherical(),
        "exponential": gstools.Exponential(len_scale=1 / 3),
        "cubic": gstools.Cubic(),
    }
    for name, shape in SHAPES.items():
        np.testing.assert_allclose(shape.correlation(lags), models[name].correlation(lags), atol=1e-12)


def test_a_sum_of_two_is_recovered_and_ranked_first():
    distance = np.arange(1.0, 16)
    truth = 1 + 2 * (1 - SHAPES["spherical"].correlation(distance / 12)) + 1 - SHAPES["cubic"].correlation(distance / 5)
    best = fit_variograms(Variogram(distance, truth, np.full(15, 100)))[0]
    assert best.name == "spherical + cubic"
    assert (best.nugget, *best.sills, *best.ranges) == pytest.approx((1, 2, 1, 12, 5), rel=1e-3)


def test_sampled_pairs_estimate_the_same_variogram(rng, monkeypatch):
    sites = rng.uniform(size=(1000, 2))
    values = np.sin(6 * sites[:, 0]) + rng.normal(size=1000)
    full = site_pairs(sites, values, rng).variogram()
    monkeypatch.setattr(variogram, "MAX_PAIRS", 400_000)
    sample = site_pairs(sites, values, rng)
    assert (len(sample.distance), sample.available) == (400_000, 499_500)
    np.testing.assert_allclose(sample.variogram().semivariance, full.semivariance, rtol=0.1)


@pytest.mark.parametrize("stretch", [1, 8])
def test_anisotropy_is_detected(rng, stretch):
    sites = rng.uniform(0, 100, (700, 2))
    values = gstools.SRF(gstools.Gaussian(dim=2, len_scale=[3 * stretch, 3]), seed=1)(sites.T)
    assert (assess_isotropy(sites, values, rng).p_value < 0.01) == (stretch > 1)


@pytest.mark.parametrize(
    ("lags", "block", "message"),
    [
        ([[5, 0]], None, "even number"),
        ([[5, 0], [0, 9]], None, "differ in length"),
        ([[500, 0], [0, 500]], None, "too few pairs"),
        ([[5, 0], [-5, 0]], None, "do not vary"),
        (None, [500, 500], "1 tiles"),
        (None, [0.01, 0.01], "4 to 2,500 tiles"),
        (None, [-1, 5], "positive"),
    ],
)
def test_unusable_lags_and_blocks_are_refused(sites, rng, lags, block, message):
    lags, block = (None if given is None else np.array(given, float) for given in (lags, block))
    with pytest.raises(InputError, match=message):
        assess_isotropy(sites, rng.normal(size=len(sites)), rng, lags, block)
