"""Changes one value in a file, and leaves every other byte as it was."""
