"""Tables, filters and contracts: pure functions."""
