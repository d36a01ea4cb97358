"""The ``seewhy words`` commands, one to a module."""
