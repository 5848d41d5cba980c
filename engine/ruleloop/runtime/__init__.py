"""The durable loop."""
