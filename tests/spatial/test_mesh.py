import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array, diags_array
from scipy.sparse.linalg import splu
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist, pdist
from scipy.special import kv

from fishmodel.dsl.spec import MeshSpec
from fishmodel.errors import InputError
from fishmodel.spatial import Projection, assess_mesh, build_mesh, read_mesh

SETTINGS = [None, MeshSpec(max_edge=(6, 24), cutoff=3), MeshSpec(cutoff=5), MeshSpec(max_edge=(8, 20), offset=(0, 1))]


def supplied(shared, name):
    return read_mesh(shared / name / "mesh_nodes.csv", shared / name / "mesh_triangles.csv", None)


def spde_correlation(mesh, sites, field_range):
    kappa2, mass = 8 / field_range**2, mesh.mass()
    solved = splu(csc_array(kappa2 * diags_array(mass) + mesh.stiffness())).solve(
        mesh.interpolate(sites)[0].T.toarray()
    )
    return 4 * np.pi * kappa2 * (solved.T * mass) @ solved


def test_finite_elements_integrate_linear_functions(sites):
    mesh = build_mesh(sites, None)
    area, plane = ConvexHull(mesh.nodes).volume, mesh.nodes @ (3, -4) + 7
    assert mesh.mass().sum() == pytest.approx(area)
    assert plane @ mesh.stiffness() @ plane == pytest.approx(25 * area)


def test_the_field_has_the_matern_covariance(sites):
    scaled = np.sqrt(8) * cdist(sites, sites) / 25 + 1e-12
    error = spde_correlation(build_mesh(sites, None, (25, 25)), sites, 25) - scaled * kv(1, scaled)
    assert np.abs(error).max() < 0.08


def test_interpolation_is_exact_for_planes_even_on_edges(sites):
    mesh = build_mesh(sites, None)
    inside = np.vstack([sites, mesh.nodes, mesh.nodes[mesh.edges()[0]].mean(axis=1)])
    matrix, outside = mesh.interpolate(np.vstack([inside, [[-90, 30], [1e300, 0], [np.nan, 0]]]))
    assert outside.tolist() == [False] * len(inside) + [True] * 3
    np.testing.assert_allclose(matrix @ mesh.nodes, np.vstack([inside, np.zeros((3, 2))]), atol=1e-9)
    assert matrix.min() >= 0
    assert (mesh.interpolate(inside[-1:])[0] != matrix[[len(inside) - 1]]).nnz == 0


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_mesh_moves_with_the_sites(sites, settings):
    turn = np.array([[np.cos(1), np.sin(1)], [np.sin(1), -np.cos(1)]])  # with a mirror

    def move(points):
        return 1000 * points @ turn + (4e5, 42e5)

    given = {} if settings is None else vars(settings)
    metres = {key: np.multiply(given[key], 1000).tolist() for key in ("max_edge", "offset", "cutoff") if given.get(key)}
    mesh, moved = build_mesh(sites, settings), build_mesh(move(np.vstack([sites[::-1], sites[:9]])), MeshSpec(**metres))
    np.testing.assert_array_equal(moved.triangles, mesh.triangles)
    np.testing.assert_allclose(moved.nodes, move(mesh.nodes), atol=1e-4, rtol=0)


@pytest.mark.parametrize("seed", range(25))
def test_any_settings_give_a_sound_mesh(seed):
    rng = np.random.default_rng(seed)
    sites = rng.uniform(size=(rng.choice([3, 20, 200]), 2)) * (100, rng.choice([2, 30, 100]))
    inner, angle = rng.choice([5, 20, 300]), rng.choice([10, 21, 30])
    outer, offset = inner * rng.choice([1, 3, 4]), (rng.choice([0, 5]), rng.choice([0.5, 40]))
    mesh = build_mesh(sites, MeshSpec((inner, outer), rng.choice([None, 0, 2, 15]), offset, angle))
    lengths = np.sort(np.linalg.norm(mesh.sides(), axis=2))
    assert np.degrees(np.arcsin(2 * mesh.areas() / lengths[:, 1] / lengths[:, 2])).min() > angle - 0.01
    assert lengths.max() < outer * 1.01
    assert mesh.mass().min() > 0
    assert mesh.mass().sum() == pytest.approx(ConvexHull(mesh.nodes).volume)
    found = mesh.locate(sites)[0]
    assert found.min() >= 0
    assert np.median(lengths[found]) < inner * 1.01


def test_a_cutoff_puts_nodes_on_sites(sites):
    on_nodes = sites[cdist(sites, build_mesh(sites, MeshSpec(cutoff=5)).nodes).min(axis=1) < 1e-4]
    assert pdist(on_nodes).min() >= 5 >= cdist(sites, on_nodes).min(axis=1).max()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (MeshSpec(max_edge=(0.004,)), "limit of 100,000 nodes"),
        (MeshSpec(max_edge=(5, 5), offset=(5, 5000)), "limit of 100,000 nodes"),
        (MeshSpec(offset=(1e9, 1e9)), "out of all proportion"),
        (MeshSpec(max_edge=(8, 2)), "below the inner"),
        (MeshSpec(offset=(-0.1,)), "positive"),
        (MeshSpec(min_angle=45), "cannot be reached"),
    ],
)
def test_impossible_settings_are_refused(sites, settings, message):
    with pytest.raises(InputError, match=message):
        build_mesh(sites, settings)


def test_the_automatic_mesh_gives_the_exact_posterior(shared, hauls):
    sites, y = hauls[["x_km", "y_km"]].to_numpy(), 2 * (np.sqrt(hauls.catch_kg.to_numpy()) - 1)
    mesh = build_mesh(sites, None)
    sd, sigma = np.mgrid[3:15:30j, 8.4:10.8:15j].reshape(2, -1)
    grid = []
    for field_range in np.geomspace(6, 70, 9):
        values, vectors = np.linalg.eigh(spde_correlation(mesh, sites, field_range))
        ones, z = vectors.sum(axis=0), y @ vectors
        weights = 1 / (sd[:, None] ** 2 * values + sigma[:, None] ** 2)
        precision = weights @ ones**2 + 1e-3
        intercept = weights @ (ones * z) / precision
        likelihood = (np.log(weights).sum(axis=1) - np.log(precision) - weights @ z**2 + intercept**2 * precision) / 2
        prior = np.log(0.01) * sd / 10 - np.log(field_range) + 30 * np.log(0.2) / field_range - 3 * np.log(sigma)
        grid.append([likelihood + prior, intercept, sigma, sd, np.full_like(sd, field_range)])
    density, *parameters = np.hstack(grid)
    means = np.average(parameters, axis=1, weights=np.exp(density - density.max()))
    exact = pd.read_csv(shared / "scabbardfish" / "posterior.csv").query("model == 'm06'")
    assert (np.abs(means - exact["mean"]) / exact.sd).max() < 0.15
    assert len(mesh.nodes) <= 1500


@pytest.mark.parametrize("ranges", [(15, 15), (20, 90), (300, 300)])
@pytest.mark.parametrize("factor", [0.75, 1.25])
def test_a_mesh_suits_ranges_near_those_it_was_built_for(sites, ranges, factor):
    assert assess_mesh(build_mesh(sites, None, ranges), sites, np.multiply(ranges, factor), precise=True) is None


def test_supplied_meshes_pass_where_they_are_adequate(shared, hauls):
    toy = pd.read_csv(shared / "spdetoy" / "spdetoy.csv")[["s1", "s2"]].to_numpy()
    cod = pd.read_csv(shared / "cod" / "pcod.csv")[["X", "Y"]].to_numpy()
    assert assess_mesh(supplied(shared, "scabbardfish"), hauls[["x_km", "y_km"]].to_numpy(), (19.5, 19.5)) is None
    assert assess_mesh(supplied(shared, "spdetoy"), toy, (0.4, 0.4)) is None
    assert assess_mesh(supplied(shared, "cod"), cod, (43.5, 43.5)) is None
    assert not assess_mesh(supplied(shared, "cod"), cod, (15.9, 15.9)).severe


@pytest.mark.parametrize(
    ("settings", "field_range", "cause", "severe"),
    [
        (MeshSpec(max_edge=(8,)), 14, "too coarse", False),
        (MeshSpec(max_edge=(8,)), 6, "too coarse", True),
        (MeshSpec(max_edge=(25,)), 35, "nodes carry all 300 sites", True),
        (MeshSpec(max_edge=(4,), offset=(1, 1)), 25, "boundary is too near", False),
        (MeshSpec(max_edge=(4,), offset=(1, 1)), 70, "boundary is too near", True),
    ],
)
def test_poor_meshes_are_graded(sites, settings, field_range, cause, severe):
    fault = assess_mesh(build_mesh(sites, settings), sites, (field_range, field_range))
    assert cause in fault.cause
    assert fault.severe == severe
    assert fault.settings.startswith(f"mesh: {{max_edge: [{field_range / 7:.3g}, ")


def test_files_round_trip_exactly(sites, tmp_path):
    mesh, paths = build_mesh(sites, None), (tmp_path / "n.csv", tmp_path / "t.csv")
    mesh.write(*paths)
    again = read_mesh(*paths, None)
    np.testing.assert_array_equal(again.nodes, mesh.nodes)
    np.testing.assert_array_equal(again.triangles, mesh.triangles)
    np.testing.assert_array_equal(read_mesh(*paths, Projection("km", 0.001)).nodes, mesh.nodes * 0.001)


def read_text(folder, nodes, triangles):
    for name, text in (("n.csv", nodes), ("t.csv", triangles)):
        (folder / name).write_text(text.replace(" ", "\n") + "\n")
    return read_mesh(folder / "n.csv", folder / "t.csv", None)


SQUARE, HALVES = "x,y 0,0 2,0 2,1 0,1", "a,b,c 1,2,3 1,3,4"


@pytest.mark.parametrize(
    "nodes",
    [
        SQUARE,
        "id,x,y 4,0,1 1,0,0 2,2,0 3,2,1",
        "V1,V2,V3 0,0,0 2,0,0 2,1,0 0,1,0",
        '"","V1","V2","V3" "1",0,0,0 "2",2,0,0 "3",2,1,0 "4",0,1,0',
    ],
)
def test_node_files_may_have_ids_and_a_flat_third_coordinate(tmp_path, nodes):
    assert read_text(tmp_path, nodes, HALVES).nodes.tolist() == [[0, 0], [2, 0], [2, 1], [0, 1]]


@pytest.mark.parametrize(
    ("nodes", "triangles", "message"),
    [
        (SQUARE, "a,b,c 0,1,2 0,2,3", "count nodes from 1"),
        (SQUARE, "a,b,c 1,2,3 1,3,5", r"t.csv, line 3.*from 1 to 4"),
        (SQUARE, "a,b,c 1,2,3 1,3,3.5", "from 1 to 4"),
        (SQUARE, HALVES + " 1,1,2", r"t.csv, line 4.*no area"),
        (SQUARE, HALVES + " 3,2,1", "overlap"),
        (SQUARE, "a,b,c 1,2,3 1,2,4", "overlap"),
        (SQUARE, "a,b,c 1,2,3", r"n.csv, line 5.*no triangle"),
        (SQUARE, "a,b 1,2", "columns"),
        ("x,y 0,0 2,0 2, 0,1", HALVES, "n.csv, line 4"),
        ("x,y 0,0 2,0 2,north 0,1", HALVES, "north"),
        ("id,x,y 1,0,0 1,2,0 3,2,1 4,0,1", HALVES, "number the nodes"),
    ],
)
def test_faulty_files_are_refused(tmp_path, nodes, triangles, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, nodes, triangles)
