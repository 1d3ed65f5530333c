# This file has never been built. The build needs .git, from which `pgweave version` has its commit.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags=-s -o /pgweave ./cmd/pgweave

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libstdc++6 && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 5433 --user-group --home-dir /var/lib/pgweave --create-home pgweave
COPY --from=build /pgweave /usr/local/bin/pgweave
USER 5433
VOLUME /var/lib/pgweave
EXPOSE 5433 5480
ENTRYPOINT ["pgweave"]
CMD ["serve", "--catalog", "/etc/pgweave/pgweave.yaml", "--data-dir", "/var/lib/pgweave", "--listen", ":5433", "--http", ":5480"]
