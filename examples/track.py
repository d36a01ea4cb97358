"""Follow people from frame to frame with ByteTrack, from the `trackers` library.

    seewhy people detect street.mp4 --threshold 0.1 | python examples/track.py > tracks.jsonl

It copies each line of one video or live source and adds `ids`: a number for each box, or null for a box
that belongs to no confirmed track. The low threshold is meant: weak boxes continue tracks, but start none.
"""

import json
import sys

import numpy as np
import supervision
from trackers import ByteTrackTracker


def main() -> None:
    tracker = ByteTrackTracker(track_activation_threshold=0.5, high_conf_det_threshold=0.5)
    for text in sys.stdin:
        line = json.loads(text)
        count = len(line["boxes"])
        found = supervision.Detections(
            xyxy=np.array(line["boxes"], float).reshape(count, 4),
            confidence=np.array(line["scores"], float),
            data={"place": np.arange(count)},  # the tracker reorders the boxes
        )
        # The time lets the tracker allow for frames that were dropped or passed over.
        tracked = tracker.update(found, timestamp=line["time"])
        line["ids"] = [None] * count
        for _, _, _, _, track, data in tracked:
            line["ids"][data["place"]] = int(track) if track >= 0 else None
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
