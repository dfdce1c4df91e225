import pytest

import fishmodel


@pytest.fixture(scope="session")
def spec():
    def make(formula, family="gaussian", rest=""):
        response = f"responses:\n  y:\n    formula: {formula}\n    family: {family}\n"
        return fishmodel.parse_spec(f"{response}fit: {{backend: laplace, seed: 1}}\n{rest}")

    return make


@pytest.fixture(scope="session")
def cod_mesh(shared):
    return f"space:\n  mesh: {{nodes: {shared}/cod/mesh_nodes.csv, triangles: {shared}/cod/mesh_triangles.csv}}\n"
