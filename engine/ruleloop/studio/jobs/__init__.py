"""What the page can ask for. Each job is a function of the workspace and of the keys in a JSON request."""
