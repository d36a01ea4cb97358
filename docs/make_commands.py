"""Prints commands.md from the commands' own help. `make docs` runs this, and a test holds the page to it."""

import click

from seewhy.cli import seewhy

HEAD = """\
# Commands

Results go to standard output or `-o`; progress and warnings go to standard error.
`--debug` shows a traceback.

| exit code | meaning |
|---|---|
| 0 | done |
| 1 | done, but some inputs were skipped; each is named |
| 2 | nothing done; one line gives the file or option, the cause and the way out |
| 130 | interrupted |

An output that cannot be written, or that is an input, is refused before the work begins. A file is
replaced only once the new one is complete, so a kill or a full disk leaves the old one whole."""


def main() -> None:
    print(HEAD)
    for job in seewhy.commands.values():
        context = click.Context(job)
        for name in job.list_commands(context):
            command = job.get_command(context, name)
            title = f"{job.name} {name}"
            own = click.Context(command, info_name=f"seewhy {title}", terminal_width=105, show_default=True)
            print(f"\n## {title}\n\n```text\n{command.get_help(own)}\n```")


if __name__ == "__main__":
    main()
