"""The five classes that place keys, their members and their stored form."""
