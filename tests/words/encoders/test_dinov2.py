import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from skimage import data

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.graph import quantize
from seewhy.runtime.pretrained import pretrained_weights
from seewhy.words.encoders.dinov2 import REPOSITORY, REVISION, Dinov2

pytestmark = pytest.mark.slow

transformers = pytest.importorskip("transformers")
MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255


def picture(width, height):
    return np.array(Image.fromarray(data.chelsea()).resize((width, height)))


def reference(model, pixels, **options):
    with torch.inference_mode():
        normed = ((torch.from_numpy(pixels) - MEAN) / SPREAD).permute(2, 0, 1)[None]
        return model.eval()(normed, **options)


def reference_tokens(model, pixels):
    return reference(model, pixels).last_hidden_state[0].numpy()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A small DINOv2 with random gains and biases, and its folder."""
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=128,
        num_attention_heads=2,
        num_hidden_layers=2,
        image_size=70,
        attn_implementation="eager",
    )
    model = transformers.Dinov2Model(config)
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) * 0.1
    folder = tmp_path_factory.mktemp("dinov2")
    model.save_pretrained(folder)
    return model, folder


@pytest.mark.parametrize(("width", "height"), [(70, 70), (224, 154), (14, 14), (28, 140)])
def test_the_float_graph_equals_transformers_on_any_grid(tiny, width, height):
    model, folder = tiny
    expected = reference_tokens(model, picture(width, height))
    patches, vector, attention, _ = Dinov2(folder, int8=False).run(picture(width, height))
    np.testing.assert_allclose(patches, expected[1:].reshape(height // 14, width // 14, -1), atol=1e-3)
    np.testing.assert_allclose(vector, [*expected[0], *expected[1:].mean(axis=0)], atol=1e-3)
    last = reference(model, picture(width, height), output_attentions=True).attentions[-1]
    np.testing.assert_allclose(attention.ravel(), last[0, :, 0, 1:].mean(dim=0), atol=1e-4)


def test_the_published_weights_in_int8_stay_close_to_transformers():
    try:
        weights = pretrained_weights(REPOSITORY, None, "", revision=REVISION)
    except SeewhyError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    model = transformers.Dinov2Model.from_pretrained(None, config=config, state_dict=load_file(weights))
    for width, height, long_side in [(224, 154, 224), (448, 308, 448)]:
        expected = reference_tokens(model, picture(width, height))
        found = Dinov2()(picture(width, height), long_side)
        tokens = np.vstack([found.vector[:384], found.patches.reshape(-1, 384)])
        cosines = torch.cosine_similarity(torch.from_numpy(tokens), torch.from_numpy(expected))
        assert cosines.mean() > 0.99
        assert cosines[0] > 0.99


def test_no_pair_of_products_can_saturate_16_bits():
    matrix = np.random.default_rng(0).standard_t(3, (64, 5000))
    levels, scales = quantize(matrix)
    pairs = levels.astype(int).reshape(32, 2, -1)
    assert 255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) <= 32767
    assert (abs(levels * scales - matrix) <= scales / 2 + 1e-12).all()


def test_the_thread_count_changes_nothing(tiny, monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(Dinov2(tiny[1])(picture(224, 154)).patches)
    np.testing.assert_array_equal(*found)


def test_the_environment_names_a_folder_and_other_weights_miss_the_cache(tiny, tmp_path, monkeypatch):
    Image.fromarray(picture(90, 60)).save(tmp_path / "a.png")
    first = Dinov2(tiny[1])(tmp_path / "a.png")
    weights = load_file(tiny[1] / "model.safetensors")
    weights["layernorm.bias"] += 1
    save_file(weights, tmp_path / "model.safetensors")
    monkeypatch.setenv("SEEWHY_DINOV2", str(tmp_path))
    np.testing.assert_allclose(Dinov2()(tmp_path / "a.png").vector, first.vector + 1, atol=1e-4)


@pytest.mark.parametrize("kind", ["missing", "truncated", "another model"])
def test_wrong_weights_are_refused_by_name(tiny, tmp_path, kind):
    if kind == "truncated":
        (tmp_path / "model.safetensors").write_bytes((tiny[1] / "model.safetensors").read_bytes()[:9999])
    elif kind == "another model":
        save_file({"conv1.weight": torch.zeros(3)}, tmp_path / "model.safetensors")
    with pytest.raises(SeewhyError, match=f"{tmp_path.name}.*model.safetensors"):
        Dinov2(tmp_path)(picture(28, 28))


def test_offline_the_message_gives_the_ways_out_without_retrying(tmp_path):
    script = "from seewhy.words.encoders import encoder_named; encoder_named('dinov2').pinned()"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub = {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        environment = os.environ | hub | {"SEEWHY_DINOV2": ""}
        errors = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True).stderr
    assert all(
        way in errors.splitlines()[-1] for way in (b"--weights", b"SEEWHY_DINOV2", b"--descriptor sift")
    )
    assert b"Retrying" not in errors
