"""The page of `people track --report`."""

import math
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from seewhy.people.outputs.drawing import colour_of
from seewhy.people.outputs.scene import KEPT
from seewhy.people.outputs.summary import Summary
from seewhy.web.pages import picture_uri, write_page

_TICKS = 4
_DATED_SECONDS = 6 * 3600  # a live run that is longer shows dates, and no seconds
#: From little to much time spent at a place: a colour and its opacity.
_HEAT = np.array([(40, 70, 220, 0), (30, 170, 230, 0.55), (250, 220, 40, 0.75), (225, 40, 30, 0.85)])


def write_report(path: Path, summary: Summary) -> None:
    def when(seconds: float) -> str:
        if (clock := summary.first.clock_at(seconds)) is None:
            return _duration(seconds)
        return format(
            datetime.fromisoformat(clock), "%d %b %H:%M" if summary.seconds > _DATED_SECONDS else "%H:%M:%S"
        )

    assert summary.scene is not None
    marks = summary.first.marks
    steps = int(summary.seconds // summary.step) + 1
    charts = [_chart("In view", "most at once", steps, summary.most)]
    charts += [
        _chart(f"In {zone.name}", "mean number", steps, summary.occupancy(zone.name)) for zone in marks.zones
    ]
    for line in marks.lines:
        series = (summary.crossed[line.name, way] for way in ("in", "out"))
        charts.append(_chart(f"Crossings of {line.name}", "in above, out below", steps, *series))
    background = summary.scene.background()
    write_page(
        path,
        "tracking.html",
        summary=summary,
        marks=marks,
        visitors=summary.scene.visitors,
        kept=KEPT,
        when=when,
        duration=_duration,
        colour=lambda person: "#{:02x}{:02x}{:02x}".format(*colour_of(person)),
        uri=picture_uri,
        steps=steps,
        charts=charts,
        ticks=[when(seconds) for seconds in np.linspace(0, steps * summary.step, _TICKS)],
        scene=picture_uri(background),
        heat=picture_uri(_heat_map(background, summary.scene.heat)),
    )


def _chart(
    title: str, unit: str, steps: int, up: np.ndarray, down: np.ndarray | None = None
) -> dict[str, Any]:
    above = up[:steps].round(2).tolist()
    below = [] if down is None else down[:steps].tolist()
    return {
        "title": title,
        "unit": unit,
        "up": above,
        "down": below,
        "top": math.ceil(max([1, *above, *below])),
    }


def _heat_map(scene: Image.Image, seconds: np.ndarray) -> np.ndarray:
    smooth = gaussian_filter(seconds, (1.5 * scene.width / scene.height, 1.5))
    heat = Image.fromarray(np.sqrt(smooth / max(smooth.max(), 1e-9)).astype(np.float32))
    levels = np.asarray(heat.resize(scene.size, Image.Resampling.BICUBIC))
    *colour, opacity = (np.interp(levels, np.linspace(0.05, 1, len(_HEAT)), column) for column in _HEAT.T)
    grey = np.asarray(scene.convert("L"))
    return np.stack([grey + opacity * (channel - grey) for channel in colour], axis=-1).astype(np.uint8)


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
