"""Checks of numbers, text for people, and progress. Nothing here knows about rings."""
