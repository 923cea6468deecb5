"""Sound files as people have them play whole, and the output keeps all that they hold."""

import io
import json
import struct
import subprocess

import numpy as np
import pytest
import soundfile

RATE = 48000
NOISE = np.random.default_rng(0).integers(-16000, 16000, (20000, 2)) / 32768
LENGTHS = {  # A marker, how far from it the length of the samples is, and that length with none.
    "WAV": (b"data", 4, struct.pack("<I", 0)),
    "RF64": (b"ds64", 16, struct.pack("<Q", 0)),
    "W64": (b"data", 16, struct.pack("<Q", 24)),
    "AIFF": (b"SSND", 4, struct.pack(">I", 8)),
    "CAF": (b"data", 4, struct.pack(">q", -1)),
    "AU": (b".snd", 8, struct.pack(">I", 0)),
}


def encode(samples, container, subtype=None, rate=RATE, **keywords):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container, **keywords)
    return file.getvalue()


def decode(data):
    return soundfile.read(io.BytesIO(data))[0]


def overwrite(data, marker, offset, field):
    at = data.index(marker) + offset
    return data[:at] + field + data[at + len(field) :]


def chunk(name, contents):
    return name + struct.pack("<I", len(contents)) + contents + bytes(len(contents) % 2)


def riff(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


def chunks_of(data):
    assert struct.unpack_from("<I", data, 4)[0] == len(data) - 8
    at, found = 12, {}
    while at < len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        found[name] = data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2
    return found


@pytest.fixture
def wire(tmp_path):
    config = {"config": {"receptive_field": 1}, "weights": [1]}
    path = tmp_path / "wire.nam"
    path.write_text(json.dumps({"version": "0.5.0", "architecture": "Linear"} | config))
    return path


@pytest.fixture
def copy(tactus, wire, tmp_path):
    """Passes a file's bytes through a model that changes nothing. Gives the output's path, or the
    message if it is to be refused."""

    def run(data, *options, name="out.wav", status=0):
        (tmp_path / "in").write_bytes(data)
        done = tactus("audio", wire, tmp_path / "in", tmp_path / name, *options, status=status)
        assert (tmp_path / name).exists() == (status == 0)
        assert not list(tmp_path.glob(".tactus*"))
        return done.stderr if status else tmp_path / name

    return run


@pytest.mark.parametrize("container", LENGTHS)
def test_length_that_was_never_written(copy, container):
    data = overwrite(encode(NOISE, container, "PCM_16"), *LENGTHS[container])
    np.testing.assert_array_equal(soundfile.read(copy(data))[0], NOISE)


@pytest.mark.parametrize("container", [*LENGTHS, "OGG", "MP3", "FLAC"])
def test_cut_short(copy, container):
    data = encode(NOISE, container)
    message = copy(data[:-2000], status=1)
    assert "cut short" in message or (container == "FLAC" and "damaged" in message)


def test_length_that_is_out_of_date(copy):
    data = encode(NOISE[:5000], "WAV") + encode(NOISE[5000:], "RAW", "PCM_16")
    assert "60000 bytes after the length" in copy(data, status=1)


@pytest.mark.parametrize("container", LENGTHS)
def test_joined_files_that_each_state_a_length(copy, container):
    assert "several files joined" in copy(2 * encode(NOISE, container), status=1)


@pytest.mark.parametrize(("first", "second"), [("WAV", "FLAC"), ("WAV", "OGG"), ("OGG", "MP3")])
def test_joined_files_of_different_formats(copy, first, second):
    assert "join" in copy(encode(NOISE, first) + encode(NOISE, second), status=1)


def test_damage_inside_an_mp3_that_states_no_length(copy):
    data = encode(NOISE, "MP3").replace(b"Xing", bytes(4))
    tagged = b"ID3\3\0\0\0\0\0d" + bytes(100) + data + b"TAG" + bytes(125)
    assert soundfile.info(copy(2 * tagged, name="whole.wav")).frames >= 2 * len(NOISE)
    assert "damaged" in copy(data[:3000] + b"\x55" * 2000 + data[5000:], status=1)


@pytest.mark.parametrize(
    "trailer", [bytes(1), bytes(500), b"TAG" + bytes(125), chunk(b"ResU", bytes(9000))], ids=len
)
@pytest.mark.parametrize("frames", [0, 1000])
def test_what_follows_the_samples_is_not_played(copy, trailer, frames):
    assert soundfile.info(copy(encode(NOISE[:frames], "WAV") + trailer)).frames == frames


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_chained_ogg(copy, subtype):
    links = [encode(NOISE[:frames], "OGG", subtype) for frames in (20000, 300, 7000)]
    want = np.concatenate([decode(link) for link in links])
    np.testing.assert_allclose(soundfile.read(copy(b"".join(links)))[0], want, atol=1e-4)


def flac_stating(frames, samples):
    return overwrite(encode(samples, "FLAC"), b"fLaC", 22, struct.pack(">I", frames))


@pytest.mark.parametrize(
    "tags", [(b"", b""), (b"ID3\3\0\0\0\0\0d" + bytes(100), b"TAG" + bytes(125))]
)
def test_joined_flac(copy, tags):
    parts = [(NOISE, "PCM_16"), (NOISE[:300] / 256, "PCM_24"), (NOISE[:8192], "PCM_16")]
    data = b"".join(encode(samples, "FLAC", subtype).join(tags) for samples, subtype in parts)
    want = np.concatenate([samples for samples, _ in parts])
    np.testing.assert_array_equal(soundfile.read(copy(data))[0], want)


def test_length_of_flac(copy):
    assert soundfile.info(copy(2 * flac_stating(0, NOISE))).frames == 2 * len(NOISE)
    for stated, cause in (4096, "goes on"), (19999, "goes on"), (20001, "cut short"):
        assert cause in copy(flac_stating(stated, NOISE), name="refused.wav", status=1)


@pytest.mark.parametrize(
    ("container", "cause"), [("OGG", "differ"), ("FLAC", "differ"), ("MP3", "changes")]
)
@pytest.mark.parametrize(("samples", "rate"), [(NOISE, 44100), (NOISE[:, 0], RATE)])
def test_joined_files_that_differ(copy, container, cause, samples, rate):
    data = encode(NOISE, container) + encode(samples, container, rate=rate)
    assert cause in copy(data, status=1)


@pytest.mark.parametrize("container", ["OGG", "FLAC", "MP3"])
@pytest.mark.parametrize("trailer", [bytes(9000), b"TAG" + bytes(125)], ids=len)
def test_what_follows_compressed_sound_is_not_played(copy, container, trailer):
    assert soundfile.info(copy(encode(NOISE, container) + trailer)).frames == len(NOISE)


def test_corrupt_ogg_page(copy):
    data = bytearray(encode(NOISE, "OGG"))
    data[len(data) // 2] ^= 1
    assert "damaged" in copy(data, status=1)


def test_mp3(copy):
    data = encode(np.concatenate([NOISE, 0 * NOISE]), "MP3", bitrate_mode="VARIABLE")
    np.testing.assert_allclose(soundfile.read(copy(data))[0], decode(data), atol=1e-5)
    assert soundfile.info(copy(2 * data)).frames >= 4 * len(NOISE)
    assert soundfile.info(copy(data.replace(b"Xing", bytes(4)))).frames >= 2 * len(NOISE)


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("unfinished.wav", 48000, 48000),
        ("chained.ogg", 96000, 96000),
        ("vbr_noxing.mp3", 2e5, 204e3),
    ],
)
def test_real_files(copy, shared, name, least, most):
    assert least <= soundfile.info(copy((shared / "data/files" / name).read_bytes())).frames <= most


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        *((encode(NOISE, container), None) for container in [*LENGTHS, "OGG", "FLAC", "MP3"]),
        (encode(NOISE, "WAV") + chunk(b"ResU", bytes(9000)), None),
        (overwrite(encode(NOISE, "WAV"), b"data", 4, b"\xff" * 4), None),
        (overwrite(encode(NOISE, "WAV"), *LENGTHS["WAV"]), b"unfinished"),
        (2 * encode(NOISE[:10000], "OGG"), None),
        (2 * encode(NOISE, "W64"), b"joined"),
        (encode(NOISE, "WAV")[:-2000], b"cut short"),
        (encode(NOISE, "OGG")[:-2000], b"cut short"),
    ],
    ids=range(16),
)
def test_from_a_pipe(tactus_path, wire, tmp_path, data, cause):
    command = [tactus_path, "audio", wire, "-", tmp_path / "out.wav"]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if cause:
        assert done.returncode == 1 and cause in done.stderr
    else:
        assert soundfile.info(tmp_path / "out.wav").frames == len(NOISE)


LATE_PEAK = encode(np.concatenate([NOISE / 4, [[0.75, -0.75]]]), "WAV", "PCM_16")


@pytest.mark.parametrize("name", ["out.wav", "out.aiff", "out.caf", "out.au", "out.w64"])
def test_floats_in_place_of_clipping(copy, name):
    path = copy(LATE_PEAK, "--gain=6", name=name)
    assert soundfile.info(path).subtype == "FLOAT"
    np.testing.assert_allclose(soundfile.read(path)[0], decode(LATE_PEAK) * 10**0.3, rtol=1e-6)
    assert soundfile.info(copy(LATE_PEAK, "--gain=2", name=name)).subtype == "PCM_16"


@pytest.mark.parametrize("name", ["out.ogg", "out.opus", "out.mp3"])
def test_lossy_formats_hold_more_than_full_scale(copy, name):
    tone = encode(1.5 * np.sin(np.arange(20000) / 20), "WAV", "FLOAT")
    assert soundfile.read(copy(tone, name=name))[0][5000:15000].max() == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize(
    ("name", "options"), [("a.flac", []), ("a.wav", ["--sample-format=pcm16"])]
)
def test_clipping_must_be_asked_for(copy, name, options):
    message = copy(LATE_PEAK, "--gain=6", *options, name=name, status=1)
    assert all(word in message for word in ("+3.51 dBFS", "--gain", "--sample-format", "--clip"))
    path = copy(LATE_PEAK, "--gain=6", "--clip", *options, name=name)
    assert soundfile.read(path, dtype="int16")[0][-1].tolist() == [32767, -32768]


def test_into_a_pipe(tactus_path, wire, tmp_path):
    soundfile.write(tmp_path / "in.au", NOISE, RATE)
    command = [tactus_path, "audio", wire, tmp_path / "in.au", "-"]
    np.testing.assert_array_equal(decode(subprocess.check_output(command)), NOISE)
    done = subprocess.run([*command, "--gain=20"], capture_output=True, check=False)
    assert done.returncode == 1 and b"--gain" in done.stderr


def test_sample_format(copy):
    assert "lacks" in copy(LATE_PEAK, "--sample-format=float", name="out.flac", status=1)
    assert "pcm24" in copy(LATE_PEAK, "--sample-format=24", status=2)
    assert soundfile.info(copy(LATE_PEAK, "--sample-format=pcm24")).subtype == "PCM_24"


@pytest.mark.parametrize("name", ["out.m4a", "out.AAC", "out.wma"])
def test_ending_that_cannot_be_written(copy, name):
    assert ".flac" in copy(LATE_PEAK, name=name, status=1)


def test_ending_decides_the_codec(copy):
    assert soundfile.info(copy(encode(NOISE, "OGG"), name="out.opus")).subtype == "OPUS"
    assert soundfile.info(copy(LATE_PEAK, name="take 1.2")).format == "WAV"


@pytest.mark.parametrize("ending", ["wav", "aiff", "caf", "w64", "rf64", "au", "ogg"])
def test_empty_output_is_readable(copy, ending):
    assert len(soundfile.read(copy(encode(NOISE[:0], "WAV"), name=f"out.{ending}"))[0]) == 0


@pytest.mark.parametrize("ending", ["flac", "mp3", "opus"])
def test_formats_that_cannot_be_empty(copy, ending):
    assert "empty" in copy(encode(NOISE[:0], "WAV"), name=f"out.{ending}", status=1)


@pytest.mark.parametrize("gain", [0, 20])
@pytest.mark.parametrize("mask", [0x107, 0x3, 0])
def test_wav_keeps_its_mask_and_tags(copy, mask, gain):
    plain = chunks_of(encode(NOISE.reshape(-1, 4), "WAVEX", "PCM_24"))
    broadcast = b"Scene 4".ljust(338, b"\0") + struct.pack("<QH", 1234567, 2).ljust(264, b"\0")
    tags = {
        b"LIST": b"INFO" + chunk(b"INAM", "Étude\0".encode()) + chunk(b"IENG", b"Ann\0"),
        b"iXML": b"<BWFXML/>",
        b"id3 ": b"ID3\3\0\0" + bytes(200000),
    }
    data = riff(
        chunk(b"bext", broadcast + b"A=ANALOGUE\r\n"),
        chunk(b"fmt ", plain[b"fmt "][:20] + struct.pack("<I", mask) + plain[b"fmt "][24:]),
        chunk(b"data", plain[b"data"]),
        *(chunk(*tag) for tag in tags.items()),
    )
    path = copy(data, f"--gain={gain}")
    got = chunks_of(path.read_bytes())
    assert struct.unpack_from("<I", got[b"fmt "], 20) == (mask,)
    assert got[b"bext"].startswith(broadcast + b"A=ANALOGUE\r\n")
    assert tags.items() <= got.items()
    assert soundfile.info(path).frames == len(NOISE) // 2
    with soundfile.SoundFile(copy(data, name="out.flac")) as flac:
        assert flac.title == "Étude"
