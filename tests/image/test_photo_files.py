"""Picture files as cameras, phones and editors save them, against Pillow."""

import io
import itertools
import struct
import subprocess
import zlib

import cv2
import numpy as np
import pytest
from pictures import noise, smooth
from PIL import Image, ImageOps


def encoded(kind, picture=None, **options):
    file = io.BytesIO()
    if options.get("save_all"):
        options["append_images"] = [Image.new("RGB", picture.size, "red")]
    (picture or Image.fromarray(noise(40, 40, 3))).save(file, kind, **options)
    return file.getvalue()


def turned(tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    return exif


def pillow(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


@pytest.fixture
def opened(model, seen, tmp_path):
    """The levels, from 0 to 255, that a model gets from a file with these bytes."""

    def run(content):
        (tmp_path / "it's 100% ü").write_bytes(content)
        return seen(model(), tmp_path / "it's 100% ü")[0] * 255

    return run


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "TIFF"])
@pytest.mark.parametrize("tag", range(9))
def test_orientation(kind, tag, opened):
    content = encoded(kind, smooth(), exif=turned(tag), xmp=b"<x/>")
    np.testing.assert_allclose(opened(content), pillow(content), atol=1e-3)


@pytest.mark.parametrize("tag", range(1, 9))
def test_orientation_of_a_tiff_that_libtiff_converts(tag, opened):
    picture = smooth().convert("P")
    got = opened(encoded("TIFF", picture, exif=turned(tag)))
    np.testing.assert_allclose(got, pillow(encoded("PNG", picture, exif=turned(tag))), atol=1e-3)


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


@pytest.mark.parametrize(
    "before",
    [
        segment(0xFE, b"a comment"),
        segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0<x/>"),
        segment(0xEC, b"Ducky") + b"\0\0",
        b"\xff\xff",
    ],
)
def test_exif_after_other_segments(before, opened):
    jpeg = encoded("JPEG", smooth(), exif=turned(6))
    got = opened(jpeg[:2] + before + jpeg[2:] + b"a trailer")
    np.testing.assert_allclose(got, pillow(jpeg), atol=1e-3)


PAGES = {"save_all": True}
KINDS = [
    *[("JPEG", mode, {"progressive": p}) for mode in ["RGB", "L", "CMYK"] for p in [False, True]],
    ("JPEG", "RGB", {"subsampling": "4:2:2", "restart_marker_rows": 1}),
    ("JPEG", "RGB", {"keep_rgb": True}),
    ("MPO", "RGB", PAGES),
    *[("PNG", mode, {}) for mode in ["1", "L", "LA", "RGBA"]],
    ("PNG", "L", {"transparency": 3}),
    ("PNG", "P", {"transparency": 3}),
    ("PNG", "RGB", {"transparency": (0, 0, 255)}),
    ("PNG", "RGB", PAGES),
    ("GIF", "P", {}),
    ("GIF", "P", PAGES),
    *[("BMP", mode, {}) for mode in ["1", "P", "RGB", "RGBA"]],
    *[("WEBP", mode, {"lossless": x}) for mode in ["RGB", "RGBA"] for x in [False, True]],
    ("WEBP", "RGB", PAGES),
    *[("TIFF", mode, {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"]],
    *[("TIFF", "RGB", {"compression": c}) for c in ["tiff_lzw", "packbits", "jpeg"]],
    ("TIFF", "RGB", {"compression": "tiff_adobe_deflate", "strip_size": 1000}),
    ("TIFF", "YCbCr", {"compression": "jpeg"}),
    ("TIFF", "1", {"compression": "group4"}),
    ("TIFF", "RGB", {"big_tiff": True}),
    ("TIFF", "RGB", PAGES),
    *[("PPM", mode, {}) for mode in ["1", "L", "RGB"]],
]


@pytest.mark.parametrize(("kind", "mode", "options"), KINDS)
def test_kinds_of_photo(kind, mode, options, opened):
    picture = smooth(47).convert(mode)
    if mode == "CMYK":
        picture = Image.merge(mode, [*picture.split()[:3], smooth(47).getchannel(1)])
    if "A" in mode:
        picture.putalpha(Image.fromarray(noise(47, 32)))
    content = encoded(kind, picture, **options)
    np.testing.assert_allclose(opened(content), pillow(content), atol=(mode == "CMYK") + 1e-3)


@pytest.mark.parametrize(
    ("ending", "channels"), [*itertools.product([".png", ".tif"], [1, 3, 4]), (".ppm", 3)]
)
def test_sixteen_bits_are_kept(ending, channels, opened):
    samples = np.random.default_rng(0).integers(0, 65536, (5, 7, channels), np.uint16)
    want = np.broadcast_to(samples[..., :3][..., ::-1] / 257, (5, 7, 3))
    np.testing.assert_allclose(opened(cv2.imencode(ending, samples)[1].tobytes()), want, atol=1e-4)


def tiff(samples, planar=False, tile=None, **more):
    """A big-endian RGB TIFF, in forms that Pillow does not write."""
    height, width, channels = samples.shape
    planes = np.dsplit(samples, channels) if planar else [samples]
    if tile:
        padded = [np.pad(plane, [(0, tile), (0, tile), (0, 0)]) for plane in planes]
        corners = list(itertools.product(range(0, height, tile), range(0, width, tile)))
        planes = [plane[y : y + tile, x : x + tile] for plane in padded for y, x in corners]
    blocks = [plane.astype(samples.dtype.newbyteorder(">")).tobytes() for plane in planes]
    lengths = [len(block) for block in blocks]
    offsets = list(itertools.accumulate(lengths[:-1], initial=8))
    tags = {256: [width], 257: [height], 258: [samples.itemsize * 8], 262: [2], 277: [channels]}
    tags |= {284: [1 + planar], 339: [3 if samples.dtype.kind == "f" else 1]}
    tags |= {322: [tile], 323: [tile]} if tile else {}
    tags |= {324: offsets, 325: lengths} if tile else {273: offsets, 279: lengths}
    numbers = {"preview": 254, "width": 256, "alpha": 338, "kind": 339}
    tags |= {numbers[name]: [value] for name, value in more.items()}

    data, entries = b"".join(blocks), b""
    for tag, values in sorted(tags.items()):
        field = values[0] if len(values) == 1 else 8 + len(data)
        entries += struct.pack(">HHII", tag, 4, len(values), field)
        data += struct.pack(f">{len(values)}I", *values)
    directory = struct.pack(">H", len(tags)) + entries + bytes(4)
    return b"MM\0*" + struct.pack(">I", 8 + len(data)) + data + directory


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("tile", [None, 16])
@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f2", 1), ("f4", 1)])
def test_tiles_planes_and_types_of_a_tiff(planar, tile, dtype, white, opened):
    samples = (np.random.default_rng(0).random((20, 37, 4)) * white).astype(dtype)
    got = opened(tiff(samples, planar, tile, alpha=2))
    np.testing.assert_allclose(got, samples[..., :3].astype(float) * 255 / white, atol=1e-4)


def test_premultiplied_alpha_is_divided_out(opened):
    samples = np.asarray(Image.fromarray(noise(9, 7, 4)).convert("RGBa"))
    content = tiff(samples, alpha=1)
    np.testing.assert_allclose(opened(content), pillow(content), atol=1e-3)


@pytest.mark.parametrize(
    "content",
    [
        b"P1\n3 2\n0 1 0\n110",
        b"P2\r\n# from GIMP\r\n2 2\r\n15\r\n0  7\r\n15 3\r\n",
        b"P3 2 1 1000 0 500 1000\t1 2 999",
        b"P5\n#\n2 # wide\n1\n100\n\n#",
        b"P6 1 1 4095\n\x0f\xff\x08\x00\x00\x20",
    ],
)
def test_netpbm_as_text_and_with_any_white(content, opened):
    np.testing.assert_allclose(opened(content), pillow(content), atol=0.501)


def without_huffman_tables(jpeg):
    while (at := jpeg.find(b"\xff\xc4")) >= 0:
        jpeg = jpeg[:at] + jpeg[at + 2 + int.from_bytes(jpeg[at + 2 : at + 4]) :]
    return jpeg


UNTIDY = {
    "no end marker": ({}, lambda jpeg: jpeg[:-2]),
    "half an end marker": ({}, lambda jpeg: jpeg[:-1]),
    "progressive, no end marker": ({"progressive": True}, lambda jpeg: jpeg[:-2]),
    "padding for an end marker": ({}, lambda jpeg: jpeg[:-2] + bytes(99)),
    "a webcam's frame": ({}, without_huffman_tables),
    "stray bytes": ({}, lambda jpeg: jpeg.replace(b"\xff\xdb", b"\0\0\xff\xdb")),
    "a phone's scan header": ({}, lambda jpeg: jpeg.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0")),
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_an_untidy_jpeg_is_the_same_as_a_clean_one(kind, opened):
    options, spoil = UNTIDY[kind]
    clean = encoded("JPEG", **options)
    assert spoil(clean) != clean
    np.testing.assert_allclose(opened(spoil(clean)), pillow(clean), atol=1e-3)


@pytest.mark.parametrize("name", ["webcam_frame.jpg", "stray_bytes.jpg"])
def test_real_untidy_jpegs(name, opened, shared):
    content = (shared / "data/files" / name).read_bytes()
    np.testing.assert_allclose(opened(content), pillow(content), atol=1e-3)


def png_claiming(width, height):
    png = encoded("PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def jpeg_claiming(side):
    return encoded("JPEG").replace(
        struct.pack(">BHH", 8, 40, 40), struct.pack(">BHH", 8, side, side)
    )


PROGRESSIVE = encoded("JPEG", progressive=True)
ANIMATED = encoded("WEBP", smooth(47), **PAGES)
BAD_PHOTOS = {
    "empty": (b"", "is empty"),
    "text": (b"hello, this is no picture", "not a JPEG"),
    "heic": (b"\0\0\0\x18ftypheic\0\0\0\0", "HEIC"),
    **{
        f"half a {kind}": (encoded(kind)[:800], "cut short")
        for kind in ["JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM"]
    },
    "half a tiff of inks": (encoded("TIFF", smooth().convert("CMYK"))[:800], "cut short"),
    "a tiff with no directory": (encoded("TIFF", compression="tiff_lzw")[:800], "cut short"),
    "a jpeg less a few bytes": (encoded("JPEG")[:-9], "cut short"),
    "a jpeg less a scan": (PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xc4")], "cut short"),
    "a jpeg with a hole": (encoded("JPEG")[:800] + b"\xff\xd9", "premature end"),
    "a signature": (encoded("PNG")[:8], "damaged"),
    "a raw photo": (tiff(noise(4, 4, 3), preview=1), "raw file"),
    "signed samples": (tiff(noise(4, 4, 3), kind=2), "signed"),
    "whiter than white": (b"P2 1 1 9 10", "above"),
    "a large png": (png_claiming(12000, 12000), "limit"),
    "a huge png": (png_claiming(2**31, 2**31), "limit"),
    "a huge jpeg": (jpeg_claiming(65000), "limit"),
    "a hollow jpeg": (jpeg_claiming(11000), "premature end"),
    "a huge webp": (ANIMATED[:24] + b"\xff\x7f\0" * 2 + ANIMATED[30:], "limit"),
    "a huge tiff": (tiff(noise(4, 4, 3), width=2**27), "limit"),
    "a huge ppm": (b"P6 4000000000 4000000000 255\n", "limit"),
    "missing": (None, "No such file"),
}


@pytest.mark.parametrize("kind", BAD_PHOTOS)
def test_a_bad_photo_gets_one_line_and_no_output(kind, tactus_path, programs, model, tmp_path):
    content, words = BAD_PHOTOS[kind]
    path, out = tmp_path / "photo.jpg", tmp_path / "out" / "out.png"
    out.parent.mkdir()
    if content is not None:
        path.write_bytes(content)
    for command in [
        [tactus_path, "image", model(), path, "-o", out],
        [programs / "image_demo", "crop", path, out],
    ]:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert words in done.stderr.replace(str(path), "")
        assert not list(out.parent.iterdir())


def test_a_file_past_the_limit_is_refused(tactus, model, photo):
    path = photo(smooth())
    with path.open("r+b") as file:
        file.truncate(1 << 30)
    assert "1 GiB" in tactus("image", model(), path, status=1).stderr
