"""Visual dictionaries. Internal: use ``seewhy.VisualDictionary`` and ``seewhy.PhotoLibrary``."""
