"""A few photos and frames of each set of the research data, laid out as the whole is."""

import json
from itertools import islice

from clips import write_video

from seewhy.media.video import read_frames, video_header

FRAMES = 30
PHOTOS = 8
SPECIES = 4


def write_toy_data(whole, toy):
    for name in ("coco-test", "city-test", "inria-test"):
        _labelled_photos(whole / "people", toy / "people", name)
    for name in ("pets-train", "pets-test", "adl-train"):
        _labelled_video(whole / "people" / name, toy / "people" / name)
    for name in ("visits", "clips"):
        (toy / "people" / name).symlink_to(whole / "people" / name)

    whole = whole / "words"
    toy = toy / "words"
    _tagged(whole / "corel5k/train", toy / "corel5k/train", lambda rows: rows[:800:10])
    _tagged(whole / "corel5k/test", toy / "corel5k/test", lambda rows: rows[:90:5])
    _tagged(whole / "birds/strangers", toy / "birds/strangers", lambda rows: rows[:3])
    _tagged(whole / "birds/train", toy / "birds/train", lambda rows: _first_species(rows, 12))
    _tagged(whole / "birds/test", toy / "birds/test", lambda rows: _first_species(rows, 5))
    (toy / "birds/test-boxes.json").symlink_to(whole / "birds/test-boxes.json")
    boxes = dict(islice(json.loads((whole / "things/boxes.json").read_text()).items(), PHOTOS))
    _link(whole / "things/photos", toy / "things/photos", boxes)
    (toy / "things/boxes.json").write_text(json.dumps(boxes))


def _link(whole, toy, names):
    toy.mkdir(parents=True, exist_ok=True)
    for name in names:
        (toy / name).symlink_to(whole / name)


def _labelled_photos(whole, toy, name):
    (toy / name).mkdir(parents=True)
    for labels in (whole / name).glob("*.json"):
        coco = json.loads(labels.read_text())
        coco["images"] = coco["images"][:PHOTOS]
        files = {image["id"]: image["file_name"] for image in coco["images"]}
        coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] in files]
        (toy / name / labels.name).write_text(json.dumps(coco))
    _link(whole / name / "images", toy / name / "images", files.values())
    (toy / "peers").mkdir(exist_ok=True)
    for peer in (whole / "peers").glob(f"*.{name}.jsonl"):
        lines = (line for line in peer.read_text().splitlines() if json.loads(line)["file"] in files.values())
        (toy / "peers" / peer.name).write_text("\n".join(lines))


def _labelled_video(whole, toy):
    toy.mkdir()
    frames = [frame.pixels for frame in islice(read_frames(whole / "video.mp4"), FRAMES)]
    write_video(toy / "video.mp4", frames, round(video_header(whole / "video.mp4").rate))
    lines = (
        line for line in (whole / "gt.txt").read_text().splitlines() if int(line.split(",")[0]) <= FRAMES
    )
    (toy / "gt.txt").write_text("\n".join(lines))


def _tagged(whole, toy, choose):
    header, *rows = (whole / "metadata.csv").read_text().splitlines()
    rows = choose(rows)
    _link(whole, toy, [row.split(",")[0] for row in rows])
    (toy / "metadata.csv").write_text("\n".join([header, *rows]))


def _first_species(rows, count):
    species = sorted({row.split(",")[1] for row in rows})[:SPECIES]
    return [row for name in species for row in [row for row in rows if row.split(",")[1] == name][:count]]
