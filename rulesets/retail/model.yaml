# No model is asked until RULELOOP_SECRET_MODEL holds a key, and RULELOOP_HOSTS_MODEL the host that may be sent it.
# Put in your own model and its server, and install ruleloop[llm].
models:
  main:
    provider: openai
    model: your-model
    budget: 16000
    config:
      base_url: https://models.example/v1
      api_key: "{secret('model')}"
