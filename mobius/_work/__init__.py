"""Shares out work that any member can do."""
