import json
from dataclasses import asdict

import numpy as np
import pytest
from pyproj import Geod
from scipy.spatial.distance import pdist

from fishmodel.dsl.spec import SpaceSpec
from fishmodel.dsl.syntax import Column
from fishmodel.errors import InputError
from fishmodel.spatial import Projection, check_sites, choose_projection


def box(x, y, width, height):
    return np.random.default_rng(0).uniform((x, y), (x + width, y + height), (40, 2))


def choose(crs, points, names="x y"):
    return choose_projection(SpaceSpec(crs), *map(Column, names.split()), points)


@pytest.mark.parametrize("points", [box(-10, 37, 2, 3), box(176, -48, 8, 5), box(350, 60, 9, 4), box(-180, 87, 360, 3)])
@pytest.mark.parametrize("wrap", [False, True])
def test_projected_distances_are_geodesic(points, wrap):
    if wrap:
        points = np.column_stack([(points[:, 0] + 180) % 360 - 180, points[:, 1]])
    projection = choose("EPSG:4326", points)
    i, j = np.triu_indices(len(points), 1)
    km = Geod(ellps="WGS84").inv(*points[i].T, *points[j].T)[2] / 1000
    np.testing.assert_allclose(pdist(projection.apply(points)), km, rtol=1e-3)
    assert projection.unit == "km"
    assert Projection(**json.loads(json.dumps(asdict(projection)))) == projection


@pytest.mark.parametrize(
    ("crs", "points", "scale"),
    [
        ("EPSG:32629", box(4e5, 42e5, 8e4, 1e5), 1e-3),
        ("EPSG:32629", box(4e5, 42e5, 200, 200), 1e-3),
        ("EPSG:3031", box(-1e6, 1e6, 3e5, 3e5), 1e-3),
        ("+proj=utm +zone=29 +units=km", box(400, 4200, 80, 100), 1),
        ("EPSG:2263", box(1e6, 2e5, 5e4, 5e4), 1.2 / 3937),
    ],
)
def test_projected_units_become_km(crs, points, scale):
    np.testing.assert_allclose(choose(crs, points).apply(points), points * scale)


@pytest.mark.parametrize(
    ("crs", "points", "names"),
    [
        (None, box(0, 0, 1, 1), "s1 s2"),
        (None, box(0, 0, 50, 50), "x y"),
        (None, box(340, 5600, 240, 200), "X Y"),
        (None, box(30, 40, 5, 5), "x_km y_km"),
        ("none", box(-10, 37, 2, 3), "lon lat"),
    ],
)
def test_plain_coordinates_are_left_alone(crs, points, names):
    assert choose(crs, points, names) == Projection("units")


@pytest.mark.parametrize(
    ("crs", "points", "names", "message"),
    [
        (None, box(-10, 37, 2, 3), "x y", "look like degrees"),
        (None, box(-1, -1, 3, 3), "startLon startLat", "look like degrees"),
        (None, box(-1, -1, 3, 3), "ShootLong SHOOTLAT", "look like degrees"),
        ("EPSG:32629", box(-10, 37, 2, 3), "x y", "look like degrees"),
        ("EPSG:32629", box(400, 4200, 80, 100), "x y", "look like kilometres"),
        ("EPSG:32629", box(100, 4000, 800, 2000), "x y", "look like kilometres"),
        ("EPSG:32629", box(42e5, 4e5, 1e5, 8e4), "x y", "far outside"),
        ("+proj=utm +zone=29 +units=km", box(4e5, 42e5, 8e4, 1e5), "x y", "far outside"),
        ("EPSG:3857", box(0, 8e6, 1e5, 1e5), "x y", "distorts"),
        ("EPSG:4326", box(400, 4200, 80, 100), "x y", "latitudes from -90 to 90"),
        ("EPSG:4326", box(37, -10, 3, 2), "lat lon", "before longitude"),
        ("EPSG:4326", box(-80, -40, 90, 100), "x y", "from the centre"),
        ("EPSG:4978", box(0, 0, 1, 1), "x y", "neither projected"),
        ("mercator-ish", box(0, 0, 1, 1), "x y", "not a known"),
        (None, np.array([[0, np.nan]]), "x y", "missing"),
    ],
)
def test_implausible_coordinates_are_refused(crs, points, names, message):
    with pytest.raises(InputError, match=message):
        choose(crs, points, names)


def test_new_points_are_checked_too():
    with pytest.raises(InputError, match="latitudes"):
        choose("EPSG:4326", box(-10, 37, 2, 3)).apply(np.array([[-9, 95.0]]))


def test_sites_must_span_an_area():
    check_sites(np.tile([[0, 0], [1, 0], [0, 1.0]], (5, 1)), None)
    for same in (np.zeros((5, 2)), np.full((1, 2), 0.1)):
        with pytest.raises(InputError, match="identical"):
            check_sites(same, None)
    with pytest.raises(InputError, match="collinear"):
        check_sites(np.linspace((400, 4200), (470, 4233), 50).round(3), None)
