"""The one-file report: tables from the public methods, findings in words, and the page."""
