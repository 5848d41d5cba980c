"""Every built-in action, router and store. They use the same API and entry point as any other plugin."""
