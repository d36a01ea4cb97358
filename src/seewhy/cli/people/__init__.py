"""The ``seewhy people`` commands, one to a module."""
