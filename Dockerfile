FROM python:3.11-slim AS build
ARG EXTRAS=server,postgres,redis,llm,mcp,otel
COPY . /source
RUN python -m venv /opt/ruleloop && /opt/ruleloop/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM python:3.11-slim
COPY --from=build /opt/ruleloop /opt/ruleloop
ENV PATH=/opt/ruleloop/bin:$PATH
RUN useradd --create-home ruleloop && install --directory --owner ruleloop /data
USER ruleloop
# The default store is made under here.
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["ruleloop"]
CMD ["serve", "/ruleset", "--host", "0.0.0.0"]
