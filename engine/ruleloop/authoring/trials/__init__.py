"""A ruleset's own tests, which lie beside it in `NAME.test.yaml`. The code calls them trials, to tell them from ours.

`reading` and `rows` make trials of files, and `running` tries them, with `mocks` for tools. `probes` notes what each
trial put to each table and condition, and `coverage` and `mutation` are worked out from that.
"""
