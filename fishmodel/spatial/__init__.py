"""Space: projection, meshes and finite elements, variograms and the isotropy test."""

from fishmodel.spatial.adequacy import MeshFault, assess_mesh
from fishmodel.spatial.mesh import MAX_NODES, Mesh
from fishmodel.spatial.mesh_files import read_mesh
from fishmodel.spatial.projection import Projection, choose_projection
from fishmodel.spatial.sites import check_sites
from fishmodel.spatial.triangulation import build_mesh

__all__ = [
    "MAX_NODES",
    "Mesh",
    "MeshFault",
    "Projection",
    "assess_mesh",
    "build_mesh",
    "check_sites",
    "choose_projection",
    "read_mesh",
]
