"""``python -m seewhy`` is the ``seewhy`` command."""

from seewhy.cli import main

if __name__ == "__main__":
    main()
