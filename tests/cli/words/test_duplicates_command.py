import json
import shutil

from PIL import Image

pytest_plugins = ["textures"]


def test_copies_are_listed_and_nothing_is_deleted(cli, model, photos, library):
    assert cli("words", "duplicates", library, "--json").out == "[]\n"
    shutil.copy(photos / "03.png", photos / "03 (1).png")
    Image.open(photos / "05.png").save(photos / "mail.jpg", quality=90)
    cli("words", "index", model, photos, "-o", library)
    groups = json.loads(cli("words", "duplicates", library, "--json").out)
    best = "has lost least"
    same = "the same bytes as the first"
    assert groups == [
        {"files": ["03.png", "03 (1).png"], "kind": "copies", "reasons": [best, same]},
        {"files": ["05.png", "mail.jpg"], "kind": "copies", "reasons": [best, "saved again"]},
    ]
    assert cli("words", "duplicates", library).out.startswith(f"copies\n  03.png  ({best})\n")
    assert len(list(photos.iterdir())) == 14
