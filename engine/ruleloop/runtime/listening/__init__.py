"""What is read from a user's text."""
