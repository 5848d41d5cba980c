"""How a message finds its route."""
