"""`seewhy people evaluate`: score detections by the Caltech protocol, and by COCO's AP."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from seewhy.boxes.evaluation.comparison import Score, ScoringRules, compare
from seewhy.boxes.evaluation.subsets import SUBSETS
from seewhy.boxes.evaluation.summary import class_table, headline, score_table, subset_table, threshold_table
from seewhy.cli import options
from seewhy.cli.tables import print_table
from seewhy.runtime.atomic import check_writable


@click.command("evaluate")
@click.argument("truth", type=options.PATH)
@click.argument("detections", type=options.PATH, nargs=-1, required=True)
@click.option(
    "--subset",
    type=click.Choice(list(SUBSETS), case_sensitive=False),
    default=ScoringRules.subset,
    help="Who counts, by height and visibility.",
)
@click.option("--all-subsets", is_flag=True, help="Add the miss rate on every subset.")
@click.option(
    "--budget",
    type=click.FloatRange(0, 1e6),
    default=ScoringRules.budget,
    metavar="RATE",
    help="False alarms per image to find a threshold for.",
)
@click.option(
    "--report",
    type=options.PATH,
    metavar="FILE.html",
    help="Write a page with the curves and the worst mistakes.",
)
@options.classes
@click.option(
    "--every",
    type=click.IntRange(min=1),
    metavar="N",
    help="Score every Nth frame of a video.  [default: as the detections show]",
)
@click.option("--skip-unlabelled", is_flag=True, help="Leave out detections for pictures that TRUTH lacks.")
@options.seed
@options.threads
@options.as_json
def command(
    truth: Path,
    detections: tuple[Path, ...],
    all_subsets: bool,
    report: Path | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Score detectors by the log-average miss rate, lower is better, and by COCO's AP for each class.

    TRUTH is a folder or an annotation file. Each of DETECTIONS is a file in any format that `detect`
    writes, or another detector's own output. Detect with a low threshold, such as 0.01, so that the
    whole curve is there. People are scored by the Caltech protocol, and any other --class by COCO's rules.
    """
    if report:
        check_writable(report, [truth, *detections])
    scores = compare(truth, detections, ScoringRules(**choices))
    if as_json:
        click.echo(json.dumps([score.to_dict(all_subsets) for score in scores], indent=1))
    else:
        _print_scores(scores, all_subsets)
    if report:
        from seewhy.web.evaluation import write_report  # saves importing Matplotlib, about 0.5 s

        write_report(report, truth, scores)


def _print_scores(scores: Sequence[Score], all_subsets: bool) -> None:
    """Print the tables of miss rates, of thresholds, of classes and, with `all_subsets`, of every subset."""
    click.echo(headline(scores[0]))
    click.echo("In %, with 95% intervals. FPPI is false alarms per image.\n")
    print_table(*score_table(scores))
    click.echo()
    print_table(*threshold_table(scores), text_columns=2)
    click.echo()
    print_table(*class_table(scores), text_columns=2)
    if all_subsets and scores[0].subsets:
        click.echo()
        print_table(*subset_table(scores))
