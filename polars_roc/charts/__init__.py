"""Altair charts of result frames. Importing this package imports Altair."""
