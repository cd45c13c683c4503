"""A closed mesh a part, as OBJ and GLB."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pt2pc_ray.data.surfaces import CUBE
from pt2pc_ray.errors import InputError
from pt2pc_ray.render.colours import leaf_colours, node_names
from pt2pc_ray.trees.tree import PartTree

if TYPE_CHECKING:
    import trimesh


@cache
def cube_mesh(divisions: int) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and outward triangles of the cube [-0.5, 0.5]³; neighbouring sides share their vertices."""
    if not 1 <= divisions <= 128:
        raise InputError(f"divisions should be from 1 to 128, not {divisions}.")
    cell = np.indices((divisions, divisions)).reshape(2, -1).T[:, None]
    steps = (cell + np.array([[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]])).reshape(-1, 2)
    sides = (CUBE[::2] + 0.5).astype(int)  # a side's first triangle runs along one edge, then along the next
    corners = np.concatenate([a * divisions + steps @ np.stack([b - a, c - b]) for a, b, c in sides])
    vertices, index = np.unique(corners, axis=0, return_inverse=True)
    return (vertices / divisions - 0.5).astype(np.float32), index.reshape(-1, 3)


@dataclass(frozen=True)
class PartMeshes:
    tree: PartTree
    vertices: np.ndarray  # [leaves, vertices, 3]
    faces: np.ndarray  # [leaves, faces, 3]

    @staticmethod
    def facing_outward(tree: PartTree, vertices: np.ndarray, faces: np.ndarray) -> "PartMeshes":
        """The decoder may mirror the cube, which shows as a negative volume."""
        corners = (vertices - vertices.mean(1, keepdims=True))[:, faces].astype(np.float64)
        volume = (corners[:, :, 0] * np.cross(corners[:, :, 1], corners[:, :, 2])).sum((1, 2))
        return PartMeshes(tree, vertices, np.where(volume[:, None, None] < 0, faces[:, ::-1], faces))

    @property
    def names(self) -> list[str]:
        return [name for name, node in zip(node_names(self.tree), self.tree.nodes) if not node.tree.children]

    def obj(self, materials: str) -> str:
        blocks = [f"mtllib {materials}\n"]
        for n, (name, vertices, faces) in enumerate(zip(self.names, self.vertices, self.faces)):
            blocks.append(f"o {name}\nusemtl {name}\n")
            blocks.append("v %.6f %.6f %.6f\n" * len(vertices) % tuple(vertices.ravel().tolist()))
            blocks.append("f %d %d %d\n" * len(faces) % tuple((faces + 1 + n * len(vertices)).ravel().tolist()))
        return "".join(blocks)

    def mtl(self) -> str:
        colours = leaf_colours(self.tree) / 255
        return "".join(f"newmtl {name}\nKd {r:.4f} {g:.4f} {b:.4f}\n" for name, (r, g, b) in zip(self.names, colours))

    def scene(self) -> "trimesh.Scene":
        """The tree as the scene's node hierarchy."""
        import trimesh

        scene, names, colours = (
            trimesh.Scene(base_frame="scene root"),
            node_names(self.tree),
            leaf_colours(self.tree),
        )
        for name, node in zip(names, self.tree.nodes):
            parent = names[node.parent] if node.parent >= 0 else scene.graph.base_frame
            if node.tree.children:
                scene.graph.update(frame_to=name, frame_from=parent)
                continue
            leaf = node.first_leaf
            linear = (colours[leaf] / 255) ** 2.2  # glTF's colour factors aren't gamma-encoded
            material = trimesh.visual.material.PBRMaterial(
                name, baseColorFactor=[*linear, 1.0], metallicFactor=0, roughnessFactor=0.8
            )
            look = trimesh.visual.TextureVisuals(material=material)
            mesh = trimesh.Trimesh(self.vertices[leaf], self.faces[leaf], visual=look, process=False)
            scene.add_geometry(mesh, node_name=name, geom_name=name, parent_node_name=parent)
        return scene

    def glb(self) -> bytes:
        return bytes(self.scene().export(file_type="glb"))
