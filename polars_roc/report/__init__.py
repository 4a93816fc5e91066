"""The one-file report: its tables, then a module for each section, then the page."""
