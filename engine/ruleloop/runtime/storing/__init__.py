"""What a session leaves in its store, and how it is read back."""
