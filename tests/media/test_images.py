import io
import os
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from seewhy.media.images import ImageHeader, image_header, load_image, open_image
from seewhy.runtime.errors import BadFile, SeewhyError

# Four flat quarters, so that every turn and mirror image differs, and lossy formats keep them.
UPRIGHT = np.kron(
    np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [220, 220, 220]]]), np.ones((32, 48, 1))
).astype(np.uint8)

STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def assert_close(pixels, wanted=UPRIGHT):
    assert (pixels.shape, pixels.dtype) == (wanted.shape, np.uint8)
    assert np.abs(pixels.astype(int) - wanted).mean() < 5


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags.tobytes()


def jpeg(pixels, **settings):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", **settings)
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_upright(tmp_path, suffix, orientation):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(STORED[orientation](UPRIGHT)).save(path, exif=exif(orientation))
    assert image_header(path) == ImageHeader(96, 64, orientation)
    assert_close(load_image(path))
    assert_close(load_image(open_image(path)))
    assert_close(load_image(path, max_side=48), UPRIGHT[::2, ::2])
    with Image.open(path) as image:
        assert_close(load_image(image))


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_heic(tmp_path, orientation):
    picture = pillow_heif.from_pillow(Image.fromarray(STORED[orientation](UPRIGHT)))
    picture.save(tmp_path / "a.HEIC", quality=90, exif=exif(orientation))
    assert_close(load_image(tmp_path / "a.HEIC"))
    assert image_header(tmp_path / "a.HEIC").width == 96


@pytest.mark.parametrize("tags", [exif(0), exif(9), b"Exif\0\0MM\0*\xff\xff\xff\xff", b"Exif\0\0junk"])
@pytest.mark.filterwarnings("error")
def test_nonsense_in_the_metadata_is_passed_over(tmp_path, tags):
    (tmp_path / "a.jpg").write_bytes(jpeg(UPRIGHT, exif=tags))
    assert_close(load_image(tmp_path / "a.jpg"))


@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("a.png", np.uint16, 65535),
        ("a.tif", np.uint16, 65535),
        ("b.tif", ">u2", 65535),
        ("a.pgm", np.uint16, 65535),
        ("c.tif", np.uint16, 4095),
        ("d.tif", np.float32, 1),
    ],
)
def test_deep_grey_is_rescaled(tmp_path, name, dtype, white):
    ramp = np.tile(np.arange(200), (4, 1))
    Image.fromarray((ramp * white / 255).astype(dtype)).save(tmp_path / name)
    assert (load_image(tmp_path / name) == ramp[..., None]).all()


@pytest.mark.parametrize(
    ("name", "mode", "format"),
    [
        ("a.jpg", "CMYK", "JPEG"),
        ("a.png", "P", "PNG"),
        ("a.png", "RGBA", "PNG"),
        ("a.gif", "P", "GIF"),
        ("a.webp", "RGB", "WEBP"),
        ("a.bmp", "RGB", "BMP"),
        ("really a png.jpg", "RGB", "PNG"),
        ("A.JPG", "RGB", "JPEG"),
        (os.fsdecode(b"caf\xe9 \xe7\x8c\xab.jpg"), "RGB", "JPEG"),
    ],
    ids=ascii,
)
def test_every_kind_of_colour_becomes_rgb(tmp_path, name, mode, format):
    Image.fromarray(UPRIGHT).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, format)
    assert_close(load_image(str(tmp_path / name)))


@pytest.mark.parametrize(
    ("mode", "colour", "settings", "wanted"),
    [
        ("L", 90, {}, (90, 90, 90)),
        ("1", 1, {}, (255, 255, 255)),
        ("LA", (0, 0), {}, (255, 255, 255)),
        ("RGBA", (255, 0, 0, 128), {}, (255, 127, 127)),
        ("P", 0, {"transparency": 0}, (255, 255, 255)),
    ],
)
def test_grey_is_spread_and_alpha_is_flattened_on_white(tmp_path, mode, colour, settings, wanted):
    Image.new(mode, (3, 2), colour).save(tmp_path / "a.png", **settings)
    assert (load_image(tmp_path / "a.png") == wanted).all()


def raw_file(signature, orientation, *streams):
    order = "<" if signature.startswith(b"II") else ">"
    directory = struct.pack(order + "IHHHIHxxI", 8, 1, 274, 3, 1, orientation, 0)
    return signature + directory + np.random.default_rng(0).bytes(3000).join([b"", *streams, b""])


@pytest.mark.parametrize(
    ("name", "lead", "signature"),
    [
        ("a.CR2", b"", b"II*\0"),
        ("a.nef", b"", b"MM\0*"),
        ("a.arw", b"", b"II*\0"),
        ("a.dng", b"", b"MM\0*"),
        ("a.rw2", b"", b"IIU\0"),
        ("a.cr3", b"\0\0\0\x18ftypcrx " + bytes(40) + b"CMT1", b"II*\0"),
    ],
)
def test_a_raw_file_gives_its_largest_preview_upright(tmp_path, name, lead, signature):
    stored = STORED[6](UPRIGHT)
    sensor = b"\xff\xd8\xff\xc3" + struct.pack(">HBHHB", 17, 8, 4000, 6000, 3) + bytes(50)
    (tmp_path / name).write_bytes(lead + raw_file(signature, 6, jpeg(stored[::4, ::4]), sensor, jpeg(stored)))
    assert_close(load_image(tmp_path / name))
    assert image_header(tmp_path / name) == ImageHeader(96, 64, 6)


def test_a_raw_file_may_keep_its_orientation_in_the_preview(tmp_path):
    (tmp_path / "a.raf").write_bytes(b"FUJIFILMCCD-RAW " + jpeg(STORED[8](UPRIGHT), exif=exif(8)))
    assert_close(load_image(tmp_path / "a.raf"))


def test_a_raw_file_with_only_an_uncompressed_thumbnail(tmp_path):
    Image.fromarray(UPRIGHT).save(tmp_path / "a.dng", "TIFF")
    assert_close(load_image(tmp_path / "a.dng"))


def png_header(width, height):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + chunk + struct.pack(">I", zlib.crc32(chunk)) + b"\0\0\0\0IDAT"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.jpg", b"", "is empty"),
        ("half.jpg", jpeg(UPRIGHT)[:-200], "is truncated"),
        ("text.png", b"<html>404</html>", "is not a picture"),
        ("script.jpg", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "is not a picture"),
        ("half.heic", b"\0\0\0\x18ftypheic" + bytes(20), "is truncated"),
        ("bare.nef", raw_file(b"MM\0*", 1), "RAW file with no preview"),
        ("bomb.png", png_header(16000, 16000), "more than 250 megapixels"),
        ("worse.png", png_header(2**30, 2**30), "more than 250 megapixels"),
        ("missing.jpg", None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(BadFile, match=f"{name}: .*{cause}"):
        load_image(tmp_path / name)


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_photo_is_within_the_limit(tmp_path):
    (tmp_path / "a.png").write_bytes(png_header(16320, 12240))
    assert image_header(tmp_path / "a.png") == ImageHeader(16320, 12240, 1)


@pytest.mark.parametrize(
    ("size", "shrunk"), [((1, 1), (1, 1)), ((12000, 800), (300, 20)), ((1, 900), (1, 300))]
)
def test_extreme_shapes_shrink_to_at_least_a_pixel(tmp_path, size, shrunk):
    Image.new("L", size, 77).save(tmp_path / "a.jpg")
    image = open_image(tmp_path / "a.jpg", max_side=300)
    assert (image.size, image.getpixel((0, 0))) == (shrunk, (77, 77, 77))


def test_a_picture_that_is_ready_is_not_copied():
    image = Image.fromarray(UPRIGHT)
    assert load_image(UPRIGHT) is load_image(UPRIGHT, max_side=96) is UPRIGHT
    assert open_image(image) is image


def test_shrinking_leaves_the_callers_image_alone():
    image = Image.open(io.BytesIO(jpeg(UPRIGHT)))
    assert open_image(image, max_side=12).size == (12, 8)
    assert image.size == (96, 64)


def test_other_arrays_are_converted():
    assert (load_image(UPRIGHT / 255) == UPRIGHT).all()
    assert (load_image(UPRIGHT.astype(int)) == UPRIGHT).all()
    assert (load_image(UPRIGHT[..., :1]) == UPRIGHT[..., :1]).all()
    assert (load_image(np.zeros((2, 2, 4), np.uint8)) == 255).all()


@pytest.mark.parametrize("shape", [(3, 64, 96), (0, 5, 3), (7,), (1, 8, 8, 3)])
def test_an_array_that_is_no_picture_is_refused(shape):
    with pytest.raises(SeewhyError, match=r"shape \(H, W, 3\)"):
        load_image(np.zeros(shape, np.uint8))
