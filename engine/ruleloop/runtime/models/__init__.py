"""What chat models are shown and asked, and what becomes of their answers."""
