"""What outlives a session: a user's memory, and documents."""
