"""`seewhy words serve`: serve the page of a folder or a library."""

from pathlib import Path

import click

from seewhy.cli import options
from seewhy.cli.words.options import leave_out, words_from


@click.command()
@click.argument("source", metavar="PHOTOS|LIBRARY", type=options.PATH)
@click.option(
    "--library",
    type=options.PATH,
    metavar="FILE",
    help="Where the library of PHOTOS is kept.  [default: with your application data]",
)
@click.option(
    "-m",
    "--model",
    type=options.PATH,
    metavar="MODEL",
    help="The model to index PHOTOS with.  [default: the library's, or a new one with an open vocabulary]",
)
@options.port(8765)
@options.no_browser
@words_from
@leave_out
@options.weights
@options.threads
def command(
    source: Path,
    library: Path | None,
    model: Path | None,
    sources: tuple[str, ...],
    leave_out: tuple[str, ...],
    port: int,
    no_browser: bool,
) -> None:
    """Open a page to search, browse and teach a folder of PHOTOS, or a LIBRARY.

    A folder is indexed and watched while the page is open, and its library is used again next time.
    Only you can reach the page: its address carries a token. Ctrl-C ends it.
    """
    from seewhy.web.access import Guard, user_token
    from seewhy.web.routes import create_app
    from seewhy.web.serving import listen, serve
    from seewhy.web.work import Work
    from seewhy.words.library import PhotoLibrary
    from seewhy.words.library.following import FolderIndexer
    from seewhy.words.library.indexing import IndexOptions

    if source.is_dir():
        opened = PhotoLibrary.of_folder(source, library)
        indexer = FolderIndexer(
            source, opened.path, model, IndexOptions(sources=sources, leave_out=leave_out)
        )
        work = Work(opened, indexer, [source], indexer.matters)
    elif library or model or sources or leave_out:
        raise click.UsageError(f"the options on indexing go with a folder of photos, and {source} is none.")
    else:
        work = Work(PhotoLibrary(source))
    guard = Guard(user_token())
    with work.library, listen(port) as listener:
        work.start()
        try:
            app = create_app(work.library, work, guard)
            serve(app, guard, listener, work.library.path, open_browser=not no_browser)
        finally:
            work.stop()
