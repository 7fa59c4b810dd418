# Debian 13, since its own librdkafka is new enough.
FROM debian:13-slim AS build
COPY . /src
WORKDIR /src
RUN scripts/setup --package
RUN cmake -S . -B /build -G Ninja -DTAILRACE_TESTS=OFF && cmake --build /build --parallel "$(nproc)" --target package

FROM debian:13-slim
COPY --from=build /build/tailrace_*.deb /tmp/
# curl is for health checks, and for commands that fetch a password or a token.
RUN apt-get update && apt-get install --yes --no-install-recommends /tmp/tailrace_*.deb ca-certificates curl \
    && rm -r /tmp/tailrace_*.deb /var/lib/apt/lists/*
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin tailrace
USER 10001
EXPOSE 8742
ENTRYPOINT ["tailrace"]
CMD ["run", "/etc/tailrace/tailrace.yaml"]
