import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from tokenizers import Tokenizer

from seewhy import SeewhyError
from seewhy.words.encoders.siglip import Dinov2WithSiglip, Siglip

pytest_plugins = ["tiny_encoders"]
CAT = Image.fromarray(data.chelsea()).reduce(2)


def unit(output):
    return torch.nn.functional.normalize(output.pooler_output)[0].detach().numpy()


@pytest.mark.parametrize(("int8", "error"), [(False, 1e-3), (True, 0.06)])
def test_both_towers_equal_transformers(tiny_encoders, int8, error):
    folder, model = tiny_encoders
    ours = Siglip(folder / "siglip2", int8)
    pixels = torch.tensor(np.array(CAT.resize((224, 224), Image.Resampling.BILINEAR))) / 127.5 - 1
    assert (
        np.linalg.norm(ours.photo(CAT)[0] - unit(model.vision_model(pixels.permute(2, 0, 1)[None]))) < error
    )
    tokens = model.vision_model(pixels.permute(2, 0, 1)[None]).last_hidden_state[0, :, None]
    alone = torch.nn.functional.normalize(model.vision_model.head(tokens)).detach().numpy()
    assert np.median(np.linalg.norm(ours.photo(CAT)[1:] - alone, axis=1)) < error

    tokenizer = Tokenizer.from_file(str(folder / "siglip2" / "tokenizer.json"))
    for typed, read in [("A Red Car", "a red car"), ("x" * 500, "x" * 63), ("caf\udce9", "caf?")]:
        tokens = tokenizer.encode(read).ids
        expected = unit(model.text_model(torch.tensor([tokens + [0] * (64 - len(tokens))])))
        assert np.linalg.norm(ours.text(typed) - expected) < error


def test_a_panorama_is_resized_once_as_by_the_models_processor(tiny_encoders):
    panorama = Image.fromarray(data.chelsea()).resize((3000, 300))
    square = panorama.resize((224, 224), Image.Resampling.BILINEAR)
    siglip = Siglip(tiny_encoders[0] / "siglip2")
    assert np.array_equal(siglip.photo(panorama), siglip.photo(square))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("tokenizer.json", None, "holds no tokenizer.json"),
        ("tokenizer.json", b"{", "tokenizer.json: is damaged"),
        ("model.safetensors", b"cut off", "model.safetensors: is damaged or is not SigLIP 2"),
    ],
)
def test_wrong_files_are_refused_by_name(tiny_encoders, tmp_path, file, content, message):
    folder = shutil.copytree(tiny_encoders[0] / "siglip2", tmp_path / "copy")
    (folder / file).unlink()
    if content:
        (folder / file).write_bytes(content)
    with pytest.raises(SeewhyError, match=message):
        Siglip(folder).text("never read before")


def test_other_weights_are_refused(tiny_encoders):
    pinned = Dinov2WithSiglip(tiny_encoders[0]).pinned()
    assert pinned(CAT).vector.shape == (256,)
    with pytest.raises(SeewhyError, match="not the SigLIP 2 weights"):
        Dinov2WithSiglip(tiny_encoders[0], pinned.sha256[:-4] + "0000")(CAT)
