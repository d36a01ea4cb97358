"""The totals that `people track` prints, and the figures of its report, are what its events add up to."""

import json
import re
from statistics import mean

import pytest
from clips import write_video
from spotter import parse
from walkers import BLUE, GREEN, RED, box, picture

ZONES = {"middle": "0.3,0.5 0.7,0.5 0.7,1 0.3,1", "right": "0.8,0.5 1,0.5 1,1 0.8,1"}
LINES = {"gate": "0.5,1 0.5,0", "exit": "0.2,0 0.2,1"}
MARKS = [f"--zone={name}={corners}" for name, corners in ZONES.items()]
MARKS += [f"--line={name}={corners}" for name, corners in LINES.items()]
BOTH = ["--class", "person", "--class", "dog"]

#: Each walker's class, colour, first frame, height of the feet, and place in each frame.
WALKERS = [
    ("person", RED, 20, 110, range(20, 304, 4)),
    ("person", BLUE, 50, 150, range(300, 16, -8)),
    ("dog", GREEN, 160, 120, range(20, 304, 6)),
    # This one turns round in the middle, and the next is still there when the video ends.
    ("person", RED, 280, 130, [*range(20, 200, 5), *[200] * 15, *range(200, 16, -5)]),
    ("person", BLUE, 400, 110, [*range(300, 140, -4), *[140] * 30]),
]
FRAMES = 470


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A folder with the video, and with its boxes and their classes as a detector would have saved them."""
    folder = tmp_path_factory.mktemp("scene")
    pictures = []
    with (folder / "found.jsonl").open("w") as saved:
        for frame in range(FRAMES):
            present = [
                (name, colour, box(places[frame - first], feet))
                for name, colour, first, feet, places in WALKERS
                if 0 <= frame - first < len(places)
            ]
            pictures.append(picture([(colour, corners) for _, colour, corners in present]))
            line = {
                "file": "walk.mp4",
                "frame": frame,
                "boxes": [corners for _, _, corners in present],
                "scores": [0.9] * len(present),
                "classes": [name for name, _, _ in present],
            }
            print(json.dumps(line), file=saved)
    write_video(folder / "walk.mp4", pictures)
    return folder


@pytest.fixture
def track(cli, scene, tmp_path):
    """Run the command, and return its totals, its frames, its events and its report."""

    def call(*arguments):
        outputs = ["--report", tmp_path / "report.html"]
        if any(each in MARKS for each in arguments):
            outputs += ["--events", tmp_path / "events.jsonl"]
        inputs = [scene / "walk.mp4", "--detections", scene / "found.jsonl"]
        outcome = cli("people", "track", *inputs, *outputs, *arguments)
        assert outcome.code == 0, outcome.err
        events = parse((tmp_path / "events.jsonl").read_text()) if "--events" in outputs else []
        return outcome.err.strip(), parse(outcome.out), events, (tmp_path / "report.html").read_text()

    return call


def having(events, **values):
    return [event for event in events if values.items() <= event.items()]


def plain(html):
    """The words of a piece of a page, one space apart."""
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.DOTALL).split())


def table(report, heading):
    """The rows under a heading, each as its words."""
    section = report.partition(f"<h2>{heading}</h2>")[2].partition("</table>")[0]
    return [plain(row).split() for row in section.split("<tr>")[2:]]


def bars(report, title, kind="up"):
    """The sum of a chart's values, times the seconds that a bar stands for if it shows a mean."""
    chart = report.split(f'aria-label="{title}"')[1].split("</svg>")[0]
    return sum(map(float, re.findall(rf'<rect class="{kind}"[^>]*height="([\d.]+)"', chart)))


def clock(seconds):
    return f"0:{round(seconds):02}"


def sums(events, label=""):
    """What the events of one class add up to: the totals' parts, and the words of the report's cards."""
    parts = []
    cards = []
    for zone in ZONES:
        entered = len(having(events, event="enter", name=zone))
        stays = having(events, event="leave", name=zone)
        whole = [stay["seconds"] for stay in stays if not stay.get("cut_short")]
        part = f"{zone}{label}: {entered} entered"
        card = f"{entered} entered {zone}{label}"
        if whole:
            staying = f"staying {mean(whole):.1f} s on average"
            part += f", {staying}"
            card += f" {staying}, and {max(stay['seconds'] for stay in stays):.1f} s at most"
        elif stays:
            staying = f"staying {max(stay['seconds'] for stay in stays):.1f} s or more"
            part += f", {staying}"
            card += f" {staying}"
        parts.append(part)
        cards.append(card)
    for line in LINES:
        inward, outward = (len(having(events, name=line, direction=way)) for way in ("in", "out"))
        parts.append(f"{line}{label}: {inward} in, {outward} out")
        cards.append(f"{inward} in, {outward} out at {line}{label}")
    return parts, cards


def check_tables_and_charts(report, events):
    crossings = sorted(having(events, event="cross"), key=lambda event: event["time"])
    assert table(report, "Crossings") == [
        [f"#{event['id']}", event["name"], clock(event["time"]), event["direction"]] for event in crossings
    ]
    stays = []
    for stay in having(events, event="leave"):
        times = [clock(stay["time"] - stay["seconds"]), clock(stay["time"])]
        over = ["over"] if stay.get("cut_short") else []
        stays.append([f"#{stay['id']}", stay["name"], *times, *over, f"{stay['seconds']:.1f}"])
    assert table(report, "Stays") == stays
    for line in LINES:
        for kind, direction in {"up": "in", "down": "out"}.items():
            assert bars(report, f"Crossings of {line}", kind) == len(
                having(events, name=line, direction=direction)
            )
    for zone in ZONES:
        seconds = sum(stay["seconds"] for stay in having(events, event="leave", name=zone))
        assert bars(report, f"In {zone}") == pytest.approx(seconds, abs=0.2)  # a bar stands for a second


@pytest.mark.parametrize("hindsight", [[], ["--no-hindsight"]])
@pytest.mark.parametrize(("dwell", "entered"), [(0, [4, 3]), (2.5, [3, 0]), (4, [2, 0])])
def test_totals_and_report_equal_the_events(track, hindsight, dwell, entered):
    totals, _, events, report = track(*MARKS, "--dwell", dwell, *hindsight)
    assert [len(having(events, event="enter", name=zone)) for zone in ZONES] == entered
    assert [len(having(events, name="gate", direction=way)) for way in ("in", "out")] == [2, 3]
    assert len(having(events, cut_short=True)) == 1
    parts, cards = sums(events)
    # The dog is not looked for. It crosses both lines, and runs through both zones in less than any dwell.
    in_zone = 0 if dwell else 1
    expected = zip(("4 people", *parts), (1, in_zone, in_zone, 1, 1), strict=True)
    assert totals.split("; ") == [f"{part}, {unknown} unknown" for part, unknown in expected]
    assert [card for card in cards if card not in plain(report)] == []
    check_tables_and_charts(report, events)


def test_each_class_has_its_own_totals(track):
    totals, _, events, report = track(*MARKS, *BOTH)
    assert len(having(events, **{"class": "dog"})) == 6
    dog_parts, dog_cards = sums(having(events, **{"class": "dog"}), " (dog)")
    person_parts, person_cards = sums(having(events, **{"class": "person"}), " (person)")
    assert totals.split("; ") == ["1 dog, 4 people, 0 unknown", *dog_parts, *person_parts]
    assert [card for card in dog_cards + person_cards if card not in plain(report)] == []
    assert "1 dog, 4 people came into view, and at most 2 at once." in plain(report)
    check_tables_and_charts(report, events)


def test_without_marks_there_are_only_the_people(track):
    totals, frames, _, report = track()
    assert totals == "4 people, 1 unknown"
    assert "In 0:47 of footage, 4 people came into view, and at most 2 at once." in plain(report)
    assert (table(report, "Crossings"), table(report, "Stays")) == ([], [])
    most = [max(len(frame["ids"]) for frame in frames[first : first + 10]) for first in range(0, FRAMES, 10)]
    assert bars(report, "In view") == sum(most)
    times = {}
    for frame in frames:
        for person in frame["ids"]:
            times.setdefault(person, []).append(frame["time"])
    people = [f"#{person} {clock(own[0])} for {clock(own[-1] - own[0])}" for person, own in times.items()]
    assert plain(report.partition("<h2>People</h2>")[2]).startswith(" ".join(people))
