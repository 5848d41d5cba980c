"""The studio: a page on which to see, try and change a ruleset. Its files stay the source of truth.

A `workspace` holds the unsaved draft, and a `snapshot` is one compiled state of it. Each module in `jobs` answers one
part of the page, by calling what the command line calls. `editing` changes files without disturbing their layout.
"""
