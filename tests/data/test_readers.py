import json
import shutil

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from pt2pc_ray import InputError, ops
from pt2pc_ray.data.readers.geometry_files import read_cloud, read_obj
from pt2pc_ray.data.surfaces import CUBE, areas, sample_surface
from tests.support import layouts
from tests.support.here import TINY, prepare_here, train_here
from tests.support.reference import reference


def everything(dataset):
    return {shape.id: shape for shape in dataset.read(id for ids in dataset.manifest.splits.values() for id in ids)}


def reasons(dataset):
    return {shape.id: shape.reason for shape in dataset.manifest.skipped}


@pytest.mark.parametrize("layout", layouts.WRITERS)
def test_every_layout_gives_the_shapes_that_were_written(layout, tmp_path):
    dataset = prepare_here(layouts.WRITERS[layout](tmp_path / "mes données é", 6), tmp_path / "out")
    shapes = everything(dataset)
    assert len(shapes) == 6 and not dataset.manifest.skipped
    id, root = layouts.made(5)[4]
    if layout in ("boxes", "geo", "partnet", "release"):
        assert shapes[id].tree.key == root.tree().key
        assert shapes[id].parts.shape == (root.tree().leaf_count, 1000, 3)
    assert min(ops.chamfer(shape.points, layouts.points(root, 2048)) for shape in shapes.values()) < 2e-3


@pytest.mark.parametrize(
    ("layout", "inside"),
    [
        ("geo", "chair_geo"),
        ("geo", ".."),
        ("geo", "."),
        ("partnet", ".."),
        ("release", "data/Chair_geo"),
        ("release", "stats"),
        ("pc15k", "03001627/train"),
        ("dpm", "."),
    ],
)
def test_a_parent_or_child_of_the_right_folder_will_do(layout, inside, tmp_path):
    layouts.WRITERS[layout](tmp_path / "a" / "b", 4)
    assert len(everything(prepare_here(tmp_path / "a" / "b" / inside, tmp_path / "out"))) == 4


def test_a_folder_of_something_else_says_what_was_expected(tmp_path):
    layouts.write(tmp_path / "in" / "notes.json", "{}")
    with pytest.raises(InputError, match=r"(?s)no shapes found.*result_after_merging"):
        prepare_here(tmp_path / "in", tmp_path / "out")


def test_a_mixed_download_needs_a_category(tmp_path):
    source = layouts.partnet(tmp_path / "in", 3)
    (source / "101" / "meta.json").write_text('{"model_cat": "StorageFurniture"}')
    with pytest.raises(InputError, match=r"chair \(2\), storage_furniture \(1\)"):
        prepare_here(source, tmp_path / "out")
    assert list(everything(prepare_here(source, tmp_path / "out", category="Storage Furniture"))) == ["101"]


def edit_json(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def test_broken_meshes_are_skipped_with_their_reasons(tmp_path):
    source = layouts.partnet(tmp_path / "in", 8)
    first = {id: min((source / id / "objs").iterdir()) for id, _ in layouts.made(8)}
    first["100"].unlink()
    first["101"].write_text("")
    first["102"].write_text("v 0 0 nan\nv 0 1 0\nv 1 0 0\nf 1 2 3\n")
    first["103"].write_text("v 0 0 0\nf 1 1 1\n")
    edit_json(source / "104" / "result_after_merging.json", lambda t: t[0]["children"][0].update(name="other"))
    (source / "105" / "objs" / "huge.obj").write_text(layouts.obj_text(CUBE * 3))
    edit_json(source / "105" / "result_after_merging.json", lambda t: t[0]["objs"].append("huge"))
    (source / "106" / "result_after_merging.json").write_text("[{")
    found = reasons(prepare_here(source, tmp_path / "out"))
    expected = ["No such file", "no vertices", "NaN", "no area", "--keep-other", "in no leaf", "broken JSON"]
    assert [part in found[str(100 + n)] for n, part in enumerate(expected)] == [True] * 7, found
    assert str(first["100"]) in found["100"] and "107" not in found


def test_broken_arrays_and_lists_are_skipped_with_their_reasons(tmp_path):
    source, geo = layouts.geo(tmp_path / "in", 8), tmp_path / "in" / "chair_geo"
    (geo / "100.npz").write_bytes((geo / "100.npz").read_bytes()[:5000])
    np.savez(geo / "101.npz", parts=np.array([{"a": 1}], object))
    np.savez(geo / "102.npz", parts=np.load(geo / "102.npz")["parts"] * np.nan)
    edit_json(source / "103.json", lambda t: t["children"].extend([{"id": 2, "label": "leg"}] * 2))
    (source / "train.txt").write_bytes(
        "\ufeff100\r\n101\r\n102\r\n103\r\n104\r\n 106.json \r\n106\r\n\r\n999\r\n".encode()
    )
    (source / "test.txt").write_text("104\n107\n")
    dataset = prepare_here(source, tmp_path / "out")
    expected = {
        "100": "can't be read",
        "101": "Python objects",
        "102": "NaN",
        "103": "'id' of its own",
        "104": "both test and train",
        "105": "no split",
        "999": "not in the source",
    }
    assert {id: part for id, part in expected.items() if part in reasons(dataset)[id]} == expected
    assert dataset.manifest.splits == {"train": ["106"], "val": [], "test": ["107"]}


def test_clouds_as_people_save_them(tmp_path):
    points = np.random.default_rng(0).random((50, 3)).astype(np.float32)
    wide = np.hstack([points, points]).astype(np.float64)
    np.save(tmp_path / "wide.npy", wide)
    np.save(tmp_path / "channels first.npy", points.T)
    np.savetxt(tmp_path / "counted.pts", wide, header="50", comments="")
    np.savetxt(
        tmp_path / "commas.XYZ",
        points,
        delimiter=",",
        header="\ufeffx,y,z",
        comments="",
        newline="\r\n",
        encoding="utf-8",
    )
    trimesh.PointCloud(points).export(tmp_path / "cloud.ply")
    for file in tmp_path.iterdir():
        np.testing.assert_array_equal(read_cloud(file, 10, np.random.default_rng(0)), points, err_msg=file.name)


def test_duplicate_ids_and_damaged_clouds_are_named(tmp_path):
    source = layouts.xyz(tmp_path / "in", 2)
    shutil.copy(source / "0.xyz", source / "0.pts")
    (source / "junk.ply").write_bytes(b"ply\nformat nonsense")
    (source / "junk2.off").write_bytes(b"\xff\xfe")
    (source / "._0.xyz").write_bytes(b"\0")
    found = reasons(prepare_here(source, tmp_path / "out"))
    assert "same id" in found["0"] and found.keys() == {"0", "junk", "junk2"}


@given(
    st.integers(3, 7),
    st.sampled_from(["{}", "{}/1", "{}//2", "{}/1/2"]),
    st.booleans(),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", " 1", " 0.5 0.5 0.5"]),
)
def test_obj_polygons_in_every_spelling(tmp_path_factory, sides, corner, relative, newline, extra):
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    ring = [f"v  {np.cos(a)} {np.sin(a)}\t0{extra}" for a in angles]
    face = "f " + " ".join(corner.format(n - sides if relative else n + 1) for n in range(sides))
    lines = [
        "# café",
        "mtllib missing.mtl",
        *ring,
        "vt 0 0",
        "vn 0 0 1",
        "usemtl gone",
        face + " # all",
        "f 1 1 2",
        "v 9 9 9",
    ]
    (file := tmp_path_factory.mktemp("obj") / "a.obj").write_bytes(newline.join(lines).encode("latin-1"))
    vertices, faces = read_obj(file)
    assert areas(vertices[faces]).sum() == pytest.approx(sides / 2 * np.sin(2 * np.pi / sides), rel=1e-5)


@given(st.text("vf 123-0./\n#e", max_size=60))
def test_any_obj_text_is_a_mesh_or_a_clear_error(tmp_path_factory, text):
    (file := tmp_path_factory.mktemp("obj") / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\n" + text)
    try:
        vertices, faces = read_obj(file)
    except InputError as error:
        assert str(file) in str(error)
    else:
        assert np.isfinite(vertices[faces]).all()


def test_surfaces_are_sampled_by_area():
    points = sample_surface(CUBE * [4, 1, 1], 20_000, np.random.default_rng(0))
    assert np.isclose(np.abs(points[:, 0]), 2).mean() == pytest.approx(2 / 18, abs=0.01)


def test_our_obj_reader_agrees_with_trimesh_on_real_meshes():
    for file in sorted(reference("data/partnet_mobility/45780/textured_objs").glob("*.obj")):
        vertices, faces = read_obj(file)
        assert areas(vertices[faces]).sum() == pytest.approx(
            trimesh.load_mesh(file, process=False, skip_materials=True).area, rel=1e-4
        )


def test_real_chairs_keep_their_split(real_chairs):
    counts = real_chairs.manifest.counts["chair"]
    assert (counts["total"].shapes, counts["test"].shapes, counts["test"].trees) == (801, 164, 113)
    assert counts["train"].trees + counts["val"].trees == 399 and counts["val"].shapes == round(0.15 * 637)


def test_meshes_boxes_and_points_agree_on_real_chairs(real_chairs, tmp_path):
    meshes = everything(prepare_here(reference("data/partnet"), tmp_path / "meshes"))
    tree = json.loads(reference("data/partnet/173/result_after_merging.json").read_text())[0]
    layouts.write(tmp_path / "in" / "chair_hier" / "173.json", json.dumps(tree))
    shutil.copytree(reference("data/structurenet_geo"), tmp_path / "in" / "chair_geo")
    from_points = everything(prepare_here(tmp_path / "in", tmp_path / "points"))["173"]
    assert len(meshes) == 8
    for other in (from_points, next(real_chairs.read(["37790"]))):
        assert meshes[other.id].tree == other.tree
        middles = [(shape.parts.min(1) + shape.parts.max(1)) / 2 for shape in (meshes[other.id], other)]
        assert np.linalg.norm(middles[0] - middles[1], axis=1).max() < 0.06  # leaf by leaf, in stored order


def test_the_real_cabinet_needs_more_children(tmp_path):
    with pytest.raises(InputError, match=r"45780: .* has 14 children; --max-children is 10"):
        prepare_here(reference("data/partnet_mobility"), tmp_path / "out")
    dataset = prepare_here(reference("data/partnet_mobility"), tmp_path / "out", max_children=14)
    assert 0 < dataset.manifest.unlabelled["45780"] < 0.05
    assert (train_here(dataset, tmp_path / "run", **TINY, steps=6) / "metrics.jsonl").is_file()
