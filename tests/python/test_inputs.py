"""Arrays and other libraries' images, in and out."""

import pickle

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

import tubula

SIGMAS = {"sigmas": 1, "gamma": 20}


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.fixture(scope="module")
def small(fork):
    return fork.array[2:14, 12:28, 14:34] // 4


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "g", ">i2", ">f4"]
)
def test_every_type_gives_the_same_result(small, dtype):
    result = tubula.vesselness(small.astype(dtype), **SIGMAS)
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, tubula.vesselness(small.astype("f4"), **SIGMAS), strict=True)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        unaligned,
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.repeat(2, 2)[..., ::2],
    ],
)
def test_every_layout_gives_the_same_result(small, layout):
    np.testing.assert_array_equal(
        tubula.vesselness(layout(small), **SIGMAS), tubula.vesselness(small, **SIGMAS)
    )


def test_large_integers_and_booleans_keep_their_meaning(small):
    mask = small > 56
    assert tubula.thin(mask).any()
    np.testing.assert_array_equal(tubula.thin(mask.astype(np.int64) << 32), tubula.thin(mask))


def test_spacing_follows_the_arrays_axes():
    mask = np.zeros((40, 9, 9), bool)
    mask[:, 3:6, 3:6] = True
    (branch,) = tubula.graph(mask, spacing=(2, 0.5, 0.25)).branches
    assert branch.length == pytest.approx(78, abs=3)
    assert branch.points[:, :2].mean(axis=0) == pytest.approx([1, 2], abs=0.05)
    assert (branch.units, tubula.graph(mask).units) == ("mm", "px")


def test_a_short_last_axis_is_colour_unless_it_has_a_spacing():
    array = np.random.default_rng(0).integers(0, 255, (20, 24, 3), np.uint8)
    assert tubula.vesselness(array).shape == (20, 24)
    assert tubula.vesselness(array, spacing=(1, 1, 1)).shape == (20, 24, 3)
    assert tubula.vesselness(tubula.Image(array, color=False)).shape == (20, 24, 3)
    assert tubula.vesselness(array[None, ..., 0]).shape == (1, 20, 24)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_files_agree_with_simpleitk(fork, name):
    tubula.write(fork, name)
    theirs, ours = sitk.ReadImage(name), tubula.read(name)
    np.testing.assert_array_equal(ours.array, sitk.GetArrayFromImage(theirs), strict=True)
    assert ours.array.flags.writeable
    assert ours.spacing == pytest.approx((0.8, 0.6, 0.5))
    place = theirs.TransformIndexToPhysicalPoint((3, 2, 1))
    assert ours.index_to_world((1, 2, 3)) == pytest.approx(place)
    assert ours.world_to_index(place) == pytest.approx((1, 2, 3), abs=1e-5)
    part = tubula.read(name, roi=np.s_[1:5, 2:, 3:-1])
    assert (part.shape, part.origin) == ((4, 38, 44), pytest.approx(place))


@pytest.mark.parametrize("read", [sitk.ReadImage, nibabel.load])
def test_other_libraries_images_keep_their_geometry(fork, analysis, read):
    tubula.write(fork, "fork.nii")
    image = read("fork.nii")
    for ours, theirs in zip(analysis.nodes, tubula.analyze(image).nodes, strict=True):
        assert ours.position == pytest.approx(theirs.position, abs=0.01)
    result = tubula.vesselness(image, **SIGMAS)
    assert type(result) is type(image)
    (nibabel.save if read is nibabel.load else sitk.WriteImage)(result, "result.nii")
    np.testing.assert_allclose(tubula.read("result.nii"), tubula.vesselness(fork, **SIGMAS), atol=1e-4)
    np.testing.assert_allclose(tubula.read("result.nii").affine, fork.affine, atol=1e-5)


@pytest.mark.parametrize("convert", [tubula.Image.to_simpleitk, tubula.Image.to_nibabel])
def test_an_oblique_result_has_the_commands_geometry_under_another_spacing(command, fork, convert):
    tilt = np.reshape(sitk.Euler3DTransform((0, 0, 0), 0.3, -0.2, 0.5).GetMatrix(), (3, 3))
    image = tubula.Image(fork.array, spacing=fork.spacing, origin=fork.origin, direction=tilt * (1, -1, 1))
    tubula.write(image, "in.nrrd")
    command("vesselness", "in.nrrd", "out.nrrd", "--spacing=0.7,0.8,0.9", "--sigmas=1")
    spacing = (0.7, 0.8, 0.9) if convert is tubula.Image.to_nibabel else (0.9, 0.8, 0.7)
    result = tubula.as_image(tubula.vesselness(convert(image), spacing=spacing, sigmas=1))
    np.testing.assert_allclose(result.affine, tubula.read("out.nrrd").affine, atol=1e-6)
    np.testing.assert_allclose(result, tubula.read("out.nrrd"), atol=1e-5)


def test_a_nifti_result_stays_in_its_inputs_space(fork):
    image = fork.to_nibabel()
    image.set_qform(image.affine, "scanner")
    image.set_sform(image.affine, "mni")
    header = tubula.vesselness(image, **SIGMAS).header
    assert (header["qform_code"], header["sform_code"]) == (1, 4)


def test_a_geometry_is_never_dropped_in_silence(fork):
    for image in (fork, fork.to_simpleitk(), fork.to_nibabel()):
        with pytest.raises(TypeError, match="as_image"):
            tubula.Image(image)


def test_nibabels_indices_have_x_first_and_its_units_count(fork):
    image = fork.to_nibabel()
    grown = tubula.grow(image, seed_voxels=(24, 20, 8))
    np.testing.assert_array_equal(grown.dataobj.T, tubula.grow(fork, seed_voxels=(8, 20, 24)))
    assert len(tubula.analyze(image, within=np.ones(image.shape)).branches) == 3
    assert tubula.as_image(image, spacing=(1, 2, 3)).spacing == (3, 2, 1)
    image.header.set_xyzt_units("micron")
    assert tubula.as_image(image).spacing == pytest.approx((0.0008, 0.0006, 0.0005))


def test_an_image_converts_and_pickles(fork):
    for other in (fork.to_simpleitk(), fork.to_nibabel(), pickle.loads(pickle.dumps(fork))):
        np.testing.assert_array_equal(tubula.as_image(other), fork)
        np.testing.assert_allclose(tubula.as_image(other).affine, fork.affine, atol=1e-6)
    assert np.shares_memory(tubula.as_image(fork.array).array, fork.array)


def test_a_mask_is_written_as_a_visible_picture(small):
    tubula.write(small[5] > 56, "mask.png")
    picture = tubula.read("mask.png")
    assert picture.units == "px"
    np.testing.assert_array_equal(picture, (small[5] > 56) * 255)
