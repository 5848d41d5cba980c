"""CSV, TSV and Excel files as people save them: one reader for tables, lookups and facts."""
